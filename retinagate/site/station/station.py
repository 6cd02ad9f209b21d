"""The station's side of the site: publish the list and the records, let doors in, and watch them."""

import secrets
import time
from collections import deque
from typing import Any

from retinagate.config.schema import MqttConfig
from retinagate.hardware.clock import Timer
from retinagate.mqtt.connection import Message, NoAnswer
from retinagate.mqtt.link import Link
from retinagate.site.administration import resume
from retinagate.site.peer import Peer
from retinagate.site.state import ACTOR, DOOR_HOLDS, StationRole, position_now, require_station
from retinagate.site.station.collector import Collector
from retinagate.site.station.conflicts import check_arrivals
from retinagate.site.station.merging import adopt, contents_of
from retinagate.site.station.progress import Progress
from retinagate.site.station.publisher import Interrupted, Publisher
from retinagate.site.wire.position import covers
from retinagate.site.wire.report import DoorReport, open_report, seal_holds
from retinagate.site.wire.roster import Roster
from retinagate.site.wire.trail import TrailBatch
from retinagate.storage.directory import Entry
from retinagate.storage.holds import Holds
from retinagate.storage.sealing import encode
from retinagate.storage.store import Store

# Seconds for which a restored station listens: if all doors have answered, and if only some have.
SHORTEST_WAIT, LONGEST_WAIT = 2.0, 10.0
LATE_LIST = 0.5  # seconds to wait before writing over a list that the broker may yet send
ECHO_TIMEOUT = 10.0  # seconds without its own list coming back, before the station suspects the ACL


class Station(Peer):
    def __init__(self, store: Store, role: StationRole, mqtt: MqttConfig, device_id: str) -> None:
        super().__init__(store, Link(mqtt, f"retinagate-{device_id}-site"), role.identity)
        self.progress = Progress(store)
        self._collector = Collector(store)
        self._authority, self._device_id = role.authority, device_id
        self._publisher: Publisher | None = None
        self._roster: Roster | None = None  # as last published
        self._sent: deque[int] = deque(maxlen=100)  # hashes of its last lists, whose echoes need no merging
        self._on_broker = b""  # the last list heard there
        self._unheard_since: float | None = None
        self._confirmed = False  # its own list has come back over this connection
        self._door_holds: dict[str, Holds] = {}  # as reported, and not yet weighed
        self._knocks: dict[str, str] = {}  # the nonce of each door that waits to be let in
        self._nonce, self._answered = secrets.token_hex(16), set[str]()
        self._listening_since = 0.0
        self._shown: dict[str, Any] | None = None
        self._call, self._repair, self._nudge, self._show = Timer(1), Timer(2), Timer(2), Timer(0.25)
        self._want_lost_records(store.people.entries())
        handlers = {
            "availability": self._on_presence,
            "report": self._on_report,
            "wants": self._on_wants,
            "list": self._on_offer,
            "record": self.on_record,
            "trail": self._on_trail,
        }
        for name, handler in handlers.items():
            self.listen(self.topics.door("+", name), handler)

    @property
    def problem(self) -> str | None:
        if self._unheard_since and time.monotonic() - self._unheard_since > ECHO_TIMEOUT:
            return super().problem or "The broker does not keep the station's list. Check its ACL."
        return super().problem

    def sync_status(self) -> dict[str, Any]:
        role, confirmed = require_station(self.store), self._confirmed and self.link.connected
        return self.progress.sync_status(
            role, len(self.fetcher.wanted), confirmed=confirmed and not self._offers
        )

    def site_key(self, number: int) -> bytes:
        return self._authority.site_key(number)

    def step(self) -> None:
        try:
            if publisher := self._connect():
                self._work(publisher)
        except (Interrupted, NoAnswer):
            self._publisher = None

    def say_goodbye(self) -> None:
        if self._publisher:
            self._show = Timer(0)  # so that the doors' last confirmations are saved
            self._round()  # a revocation made just before the stop still goes out
        if self._publisher:
            self._publisher.flush(0.5)

    def _connect(self) -> Publisher | None:
        if (connection := self.link.connection) is None:
            self._publisher = None
            self.progress.online.clear()
        elif self._publisher is None or self._publisher.connection is not connection:
            self._confirmed = False
            self._publisher = Publisher(self.store, self._authority, connection)
            self._roster = self._shown = None
            if found := self._publisher.found:
                self._offers[found.signed] = found
            self._listening_since = time.monotonic()
            self.listen(self.topics.roster, self._on_roster)
        return self._publisher

    def _work(self, publisher: Publisher) -> None:
        for signed, roster in list(self._offers.items()):
            adopt(self.store, roster)
            self._want_lost_records(self.store.people.entries())
            del self._offers[signed]
        role = require_station(self.store)
        if wants := self.fetcher.advance(time.monotonic()):
            doors = sorted(self.progress.online & role.doors.keys())
            self._send_call(publisher, role, secrets.choice(doors or [""]), wants)
        self._keep_door_holds(publisher, role)
        if self._show.due():
            self._show_progress(publisher, role)
        if role.adopting:
            self._hear_doors(publisher, role)
            return
        if not publisher.found and time.monotonic() - self._listening_since < LATE_LIST:
            return
        check_arrivals(self.store)
        if self._roster is None or self._roster.position != position_now(self.store):
            self._publish(publisher, self._issue())
        assert self._roster
        if self._on_broker == self._roster.signed:
            self._unheard_since, self._confirmed = None, True
        elif self._repair.due():  # someone put an old list there, or wiped it
            self._publish(publisher, self._roster)
        self._answer_doors(publisher, self._roster)
        publisher.advance()
        for door, request in self._collector.requests(role, self.progress.online).items():
            key = self._authority.door_key(door, role.doors[door])
            publisher.send(self.topics.trail_request(door), request.seal(key))
        if publisher.busy:
            self.wake.set()

    def _keep_door_holds(self, publisher: Publisher, role: StationRole) -> None:
        """A door that was put back to an older copy learns here whom it had disabled."""
        for door, reported in list(self._door_holds.items()):
            copies = DOOR_HOLDS.read(self.store)
            kept = Holds.from_json(copies.get(door))
            if door in role.doors and kept != reported:
                holds, key = kept.join(reported), self._authority.door_key(door, role.doors[door])
                publisher.send(self.topics.own_holds(door), seal_holds(holds, key), retain=True)
                DOOR_HOLDS.write(self.store, copies | {door: holds.to_json()})
            del self._door_holds[door]

    def _hear_doors(self, publisher: Publisher, role: StationRole) -> None:
        waited = time.monotonic() - self._listening_since
        everyone = role.doors.keys() <= self._answered
        anyone = role.doors.keys() & self._answered
        if (everyone and waited > SHORTEST_WAIT) or (anyone and waited > LONGEST_WAIT):
            resume(self.store, ACTOR)
        elif self._call.due():
            self._send_call(publisher, role)

    def _issue(self) -> Roster:
        with self.store.database.lock:
            contents = contents_of(self.store, require_station(self.store))
            self.progress.note_list(contents.history.position, contents.fingerprint)
        self._want_lost_records(self.store.people.entries())
        return Roster.issue(self._authority, contents)

    def _want_lost_records(self, entries: dict[str, Entry]) -> None:
        """Those that an adopted list names and the backup did not hold."""
        self.fetcher.want({each: (e.version, e.enabled) for each, e in entries.items() if e.awaiting_update})

    def _publish(self, publisher: Publisher, roster: Roster) -> None:
        self._sent.append(hash(roster.signed))
        publisher.publish_roster(roster)
        self._roster, self._unheard_since = roster, self._unheard_since or time.monotonic()
        self._repair.restart()
        self._nudge.restart()

    def _answer_doors(self, publisher: Publisher, roster: Roster) -> None:
        """Let in those that knock, and send the list again to any that missed it."""
        nonces, self._knocks = self._knocks, {}
        if self._nudge.due():
            for door in self.progress.online & roster.terms.doors.keys():
                if self.progress.lacks_list(roster.terms.doors[door], roster.position):
                    nonces.setdefault(door, "")
        for door, nonce in nonces.items():
            answer = self._authority.sign(f"answer {door} {nonce}", roster.signed)
            publisher.send(self.topics.answer(door), answer)

    def _send_call(
        self, publisher: Publisher, role: StationRole, door: str = "", wants: tuple[str, ...] = ()
    ) -> None:
        call = {"nonce": self._nonce, "position": position_now(self.store), "door": door, "wants": wants}
        publisher.send(self.topics.station("call"), self._authority.sign("call", encode(call)))

    def _show_progress(self, publisher: Publisher, role: StationRole) -> None:
        shown = {"station": self._device_id, "doors": self.progress.doors(role)}
        if shown != self._shown:
            publisher.send(self.topics.station("progress"), encode(shown), retain=True)
            self._shown = shown
        self.progress.save()

    def _on_roster(self, message: Message) -> None:
        self._on_broker = message.payload
        if not message.payload and self._publisher:
            self._publisher.distrust_records()
        elif hash(message.payload) not in self._sent:
            self._on_offer(message)
            if self._publisher:
                self._publisher.suspect(self._offers[message.payload])

    def _on_offer(self, message: Message) -> None:
        self._offers[message.payload] = Roster.read(self.identity, message.payload)

    def _on_presence(self, message: Message) -> None:
        door = _sender(message)
        if message.payload == b"online" and len(self.progress.online) < 10_000:
            self.progress.online.add(door)
        else:
            self.progress.online.discard(door)

    def _on_report(self, message: Message) -> None:
        role, door = require_station(self.store), _sender(message)
        if report := self._open(message, role):
            self.progress.note(role.doors[door], report)
            if not report.left:
                self._door_holds[door] = report.own
            if report.trail:
                self._collector.note(door, report.trail)
            if report.nonce:
                self._knocks[door] = report.nonce
            # A door counts as heard once the station holds all that the door knows.
            if report.echo == self._nonce and covers(position_now(self.store), report.position):
                self._answered.add(door)

    def _on_wants(self, message: Message) -> None:
        if (report := self._open(message, require_station(self.store))) and self._publisher:
            self._publisher.serve(report.wants)

    def _on_trail(self, message: Message) -> None:
        role, door = require_station(self.store), _sender(message)
        if door in role.doors:
            batch = TrailBatch.open(message.payload, self._authority.door_key(door, role.doors[door]))
            self._collector.receive(door, role.doors[door], batch)

    def _open(self, message: Message, role: StationRole) -> DoorReport | None:
        if (door := _sender(message)) not in role.doors:
            return None
        return open_report(message.payload, self._authority.door_key(door, role.doors[door]))


def _sender(message: Message) -> str:
    return message.topic.split("/")[-2]
