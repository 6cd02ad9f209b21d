"""Runs the box's part in a site, if it has one, and starts afresh when that part changes."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from retinagate.config.schema import Config
from retinagate.site.follower.status import stored_door_status
from retinagate.site.state import READ_AT, DoorRole, StationRole, is_in_service, load_role, require_station
from retinagate.site.station import conflicts
from retinagate.site.station.overview import describe_doors, incomplete
from retinagate.site.station.progress import Progress
from retinagate.site.wire.report import DoorHealth
from retinagate.storage.errors import StoreError
from retinagate.storage.store import Store

if TYPE_CHECKING:
    from retinagate.site.peer import Peer

log = logging.getLogger(__name__)

NO_BROKER = "A site needs a broker: add [mqtt] to the config."
FIRST_LIST = 5.0  # s for which a starting door waits for the list, in which its network may come up too


class SiteMember:
    def __init__(self, store: Store, config: Config) -> None:
        self._store, self._config = store, config
        self._peer: Peer | None = None
        self._progress: Progress | None = None  # of a running station
        self.health: DoorHealth | None = None  # what a door tells its station
        self._has_begun = False  # `run` has made its peer, if there is to be one
        self._pauses: list[None] = []  # one for each command that waits or works
        self._running = threading.Lock()  # held while a peer may write to the store
        store.people.watch(self._wake)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For joining and leaving: no message of the old site may be acted on afterwards."""
        self._pauses.append(None)
        try:
            with self._running:
                yield
        finally:
            self._pauses.pop()

    def is_in_service(self) -> bool:
        peer = self._peer
        return is_in_service(self._store, self._config.device_id) and not (peer and peer.is_stuck)

    def status(self) -> dict[str, Any] | None:
        store, config, peer = self._store, self._config, self._peer
        role = load_role(store)
        if role is None:
            return None
        if peer:  # asked twice a second, so it must not walk through everyone
            sync = peer.sync_status()
        elif isinstance(role, DoorRole):
            sync = stored_door_status(store, role)
        else:
            waiting = sum(entry.awaiting_update for entry in store.people.entries().values())
            sync = Progress(store).sync_status(role, waiting)
        if isinstance(role, DoorRole) and role.device_id != config.device_id:
            sync |= {"state": "renamed", "joined_as": role.device_id}
        return {
            "role": "door" if isinstance(role, DoorRole) else "station",
            "site": role.identity.topics.site,
            "station": role.station if isinstance(role, DoorRole) else config.device_id,
            "people": len(store.people),
            "connected": bool(peer and peer.link.connected),
            "problem": NO_BROKER if config.mqtt is None else peer and peer.problem,
            "lockdown": store.site_lockdown,
            "conflicts": len(conflicts.held(store)),
            **sync,
        }

    def doors(self) -> list[dict[str, Any]]:
        """The other doors, if this is their station."""
        role = load_role(self._store)
        if not isinstance(role, StationRole):
            return []
        progress, peer = self._progress or Progress(self._store), self._peer
        return describe_doors(self._store, role, progress, connected=bool(peer and peer.link.connected))

    def incomplete(self, door: str | None = None) -> dict[str, str]:
        """The boxes that may have audit records which this one lacks, of one door or of all, and why."""
        if isinstance(role := load_role(self._store), DoorRole):
            return {} if door else {role.station: "it is the station, and has the records of the other doors"}
        return incomplete([each for each in self.doors() if door in (None, each["device_id"])])

    def await_confirmation(self, seconds: float) -> dict[str, str]:
        """At a station: the doors that lack a revocation after that time. None waits for one that is away."""
        deadline, progress = time.monotonic() + seconds, self._progress or Progress(self._store)
        while "no_answer" in (doors := progress.unconfirmed(require_station(self._store))).values():
            if time.monotonic() >= deadline:
                break
            time.sleep(0.02)
        return doors

    def await_list(self, stopping: threading.Event) -> None:
        """Before a door's first decision, since the site may have been locked down while it was off."""
        if not isinstance(load_role(self._store), DoorRole):
            return
        log.info("Reading the site's list")
        deadline = time.monotonic() + FIRST_LIST
        while not stopping.is_set() and (not self._has_begun or ((peer := self._peer) and peer.awaits_list)):
            if time.monotonic() >= deadline:
                log.warning("The site's list has not come, so the door goes by the one that it has")
                return
            time.sleep(0.02)

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            with self._running:
                self._start_the_cut_off()
                self._peer = peer = self._make_peer()
                self._has_begun = True
                if peer:
                    peer.run(lambda: stopping.is_set() or bool(self._pauses))
                    self._peer = self._progress = None
            stopping.wait(0.2)

    def _start_the_cut_off(self) -> None:
        """For a door from the first release, which did not note when it read the list."""
        with suppress(StoreError):
            if isinstance(load_role(self._store), DoorRole) and READ_AT.read(self._store) is None:
                READ_AT.write(self._store, self._store.running_time)

    def _make_peer(self) -> "Peer | None":
        store, config = self._store, self._config
        role = load_role(store)
        if role is None or config.mqtt is None:
            return None
        from retinagate.site.follower.follower import Follower  # a box on its own loads none of this
        from retinagate.site.station.station import Station

        if isinstance(role, DoorRole):
            # Under another device_id it may be a copy, which would push the real door off the broker.
            is_itself = role.device_id == config.device_id
            return Follower(store, role, config.mqtt, lambda: self.health) if is_itself else None
        station = Station(store, role, config.mqtt, config.device_id)
        self._progress = station.progress
        return station

    def _wake(self, *_: object) -> None:
        if peer := self._peer:
            peer.wake.set()
