"""The real sync code on real stores and a real broker, without cameras: each box is a thread."""

import io
import threading
from dataclasses import replace
from functools import partial

from retinagate.access import policy
from retinagate.config.schema import ClockConfig, MqttConfig
from retinagate.door.gate import Gate
from retinagate.hardware.clock import ClockSignals
from retinagate.site import administration
from retinagate.site.follower.follower import Follower
from retinagate.site.revocations import set_enabled
from retinagate.site.state import DoorRole, is_in_service, load_role
from retinagate.site.station.restoring import after_restore
from retinagate.site.station.station import Station
from retinagate.storage.backup import Backup, write_backup
from retinagate.storage.store import Store
from tests.storage.helpers import KEY
from tests.support.waiting import wait_until

PHRASE = "correct horse"


class Member:
    def __init__(self, folder, device_id, port):
        self.device_id, self.state_dir = device_id, folder / device_id
        self.mqtt = MqttConfig(host="127.0.0.1", port=port)
        self.store = Store.create(self.state_dir, KEY)
        self.peer = self.thread = None

    @property
    def people(self):
        return self.store.people

    def start(self):
        role, self.stopping = load_role(self.store), threading.Event()
        if isinstance(role, DoorRole):
            self.peer = Follower(self.store, role, self.mqtt)
        else:
            self.peer = Station(self.store, role, self.mqtt, self.device_id)
        self.people.watch(lambda *_: self.peer.wake.set())
        self.thread = threading.Thread(target=self.peer.run, args=[self.stopping.is_set], daemon=True)
        self.thread.start()
        return self

    def stop(self):
        if self.thread:
            assert self.thread.is_alive(), f"the site thread of {self.device_id} died"
            self.stopping.set()
            self.thread.join()
            self.thread = None

    def join(self, station):
        invitation = administration.invite(station.store, station.device_id, self.device_id)
        administration.join(self.store, invitation)
        return self

    def backup(self):
        write_backup(self.store, file := io.BytesIO(), PHRASE, self.device_id)
        return file.getvalue()

    def restore(self, backup, *, bare=True):
        """Unless it is `bare`, the box still has its store."""
        self.stop()
        old = None if bare else self.store
        if bare:
            self.store.close()
        Backup(io.BytesIO(backup), PHRASE).restore(self.state_dir, KEY, partial(after_restore, old=old), old)
        self.store = Store.open(self.state_dir, KEY)
        return self

    def image(self):
        """A copy of the stopped box's disk."""
        self.stop()
        self.store.close()
        image = (self.state_dir / "store.db").read_bytes()
        self.store = Store.open(self.state_dir, KEY)
        return image

    def put_back(self, image):
        self.stop()
        self.store.close()
        (self.state_dir / "store.db").write_bytes(image)
        self.store = Store.open(self.state_dir, KEY)
        return self

    def is_in_service(self):
        return is_in_service(self.store, self.device_id) and not (self.thread and self.peer.is_stuck)

    def admits(self, **supposing):
        """The names that the policy lets through this door."""
        now = partial(ClockSignals(ClockConfig(battery_backed=True)).now, None)
        gate = Gate(self.store, self.device_id, now, self.is_in_service, lines=None, publish=print)
        with self.store.database.lock:
            door, records = replace(gate.door_state(), **supposing), self.people.records()
        return {each.person.name for each in records if not policy.refusal(door, gate.visit(each))}

    def set_enabled(self, person_id, enabled):
        return set_enabled(self.store, person_id, enabled)

    def wait_to_admit(self, *names):
        wait_until(lambda: self.admits() == set(names), f"{self.device_id} to admit just {names[:5]}")

    def wait_for_state(self, state):
        wait_until(lambda: self.state() == state, f"{self.device_id} to be {state}")

    def state(self):
        return self.peer.sync_status()["state"]

    def wait_for_doors(self, *behind):
        """At the station: until exactly these doors are behind."""
        wait_until(lambda: self.peer.sync_status()["behind"] == list(behind), f"only {behind} to be behind")
