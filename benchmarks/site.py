"""A site at full size, on Mosquitto: python -m benchmarks.site"""

import argparse
import multiprocessing
import os
import shutil
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.data import crowd, decisions_until, open_store, populate, timed
from retinagate.config.schema import MqttConfig
from retinagate.site import administration
from retinagate.site.follower.follower import Follower
from retinagate.site.state import save_role
from retinagate.storage.store import Store
from tests.site.helpers import Member
from tests.storage.helpers import KEY
from tests.support.box import Box
from tests.support.broker import Mosquitto
from tests.support.waiting import wait_until

PATIENCE = 900  # seconds
REVOCATIONS = 10


def new_door(folder, broker, cleanup, people):
    """Station and door are the real daemon. One person goes ahead, so that the door has someone to admit."""
    station, door = (Box(folder / name, device_id=name, broker=broker) for name in ("station", "door"))
    cleanup.callback(station.kill)
    cleanup.callback(door.kill)
    (folder / "phrase").write_text("correct horse")
    phrase = ("--passphrase-file", folder / "phrase")
    station.enroll("Ada", 0)
    station.run("site", "create")
    station.run("site", "invite", "door", folder / "invitation", *phrase)
    door.run("site", "join", folder / "invitation", *phrase)
    station.start()
    door.start()
    wait_until(lambda: door.call("site.status")["people"], "the first record")
    station.stop()
    with open_store(station) as store:
        populate(store, people, crowd())
    station.start()
    with timed(f"{people:,} people through an empty broker to a new door"):
        print("  meanwhile:", decisions_until(door, lambda: door.call("site.status")["people"] > people))
    wait_until(lambda: door.call("site.status")["state"] == "current")


def follow(state_dir, role, port, heard):
    """One door without a camera. It reports when each change is on its disk."""
    store = Store.open(state_dir, KEY)
    save_role(store, role)
    store.people.watch(lambda *_: heard.put(time.monotonic()))
    Follower(store, role, MqttConfig(host="127.0.0.1", port=port)).run(lambda: False)


def revocation(folder, broker, cleanup, people, doors):
    """Each door is a process. Templates are stubs, since a revocation carries none."""
    station, first = (Member(folder, name, broker.port) for name in ("station", "door-0"))
    populate(station.store, people, [(b"template", b"codes")])
    administration.create(station.store)
    roles = [administration.invite(station.store, "station", f"door-{number}") for number in range(doors)]
    cleanup.callback(station.start().stop)
    first.join(station).start()
    wait_until(lambda: first.peer.sync_status()["state"] == "current", "the first door", PATIENCE)
    first.stop()
    first.store.close()

    spawn = multiprocessing.get_context("spawn")
    heard = spawn.Queue()
    for role in roles:  # each starts from a copy of the first door's store
        state_dir = shutil.copytree(first.state_dir, folder / f"copy-{role.device_id}")
        process = spawn.Process(target=follow, args=(state_dir, role, broker.port, heard))
        process.start()
        cleanup.callback(process.kill)
    os.sync()  # or else the first revocation would wait for the copies to reach the disk
    slowest = []
    for number in range(REVOCATIONS):
        wait_until(lambda: not station.peer.sync_status()["behind"], "every door", PATIENCE)
        time.sleep(1)
        person_id, start = station.people.require(f"Person {number:06}"), time.monotonic()
        if number % 2:
            station.people.remove(person_id)
        else:
            station.people.set_enabled(person_id, False)
        slowest.append(max(heard.get(timeout=PATIENCE) for _ in roles) - start)
    print(
        f"a revocation among {people:,} people, until the last of {doors} doors has it on disk: "
        f"median {statistics.median(slowest):.2f} s, slowest of {REVOCATIONS} {max(slowest):.2f} s"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=10_000)
    parser.add_argument("--doors", type=int, default=50)
    parser.add_argument("--only", choices=["new_door", "revocation"])
    options = parser.parse_args()
    for trial, sizes in ((new_door, [options.people]), (revocation, [options.people, options.doors])):
        if options.only in (None, trial.__name__):
            with tempfile.TemporaryDirectory() as folder, ExitStack() as cleanup:
                broker = Mosquitto(Path(folder) / "broker").start()
                cleanup.callback(broker.stop)
                trial(Path(folder), broker, cleanup, *sizes)


if __name__ == "__main__":
    main()
