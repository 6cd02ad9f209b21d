"""A door's side of the site: follow the station's list, fetch what is missing, and report."""

import json
import secrets
import time
from collections.abc import Set
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

from retinagate.access.audit import Event, Kind
from retinagate.config.schema import MqttConfig
from retinagate.errors import RetinagateError
from retinagate.hardware.clock import Timer
from retinagate.mqtt.connection import CONNECT_TIMEOUT, Connection, Message
from retinagate.mqtt.link import Link
from retinagate.site import replica
from retinagate.site.peer import Peer
from retinagate.site.state import ACTOR, DoorRole, save_role
from retinagate.site.wire.position import Position, covers, knows
from retinagate.site.wire.record import record_as_signed, seal_record
from retinagate.site.wire.report import DoorReport
from retinagate.site.wire.roster import Roster, Standing
from retinagate.site.wire.signing import Rejected
from retinagate.storage.errors import DamagedRecord
from retinagate.storage.store import Store


def announce_leaving(role: DoorRole, mqtt: MqttConfig) -> bool:
    """Whether the broker has taken the door's last report, which it keeps for the station."""
    topic = role.identity.topics.door(role.device_id, "report")
    report = DoorReport((), 0, left=True).seal(bytes.fromhex(role.door_key))
    connection = Connection(mqtt, f"retinagate-{role.device_id}-site")
    with suppress(RetinagateError), closing(connection):
        connection.open()
        receipt = connection.publish(topic, report, 1, True)
        return receipt is not None and receipt.wait(CONNECT_TIMEOUT)
    return False


class Follower(Peer):
    def __init__(self, store: Store, role: DoorRole, mqtt: MqttConfig) -> None:
        self._presence = role.identity.topics.door(role.device_id, "availability")
        will = Message(self._presence, b"offline", retained=True)
        super().__init__(store, Link(mqtt, f"retinagate-{role.device_id}-site", will), role.identity)
        self._role, self._key = role, bytes.fromhex(role.door_key)
        self._roster = replica.load_roster(store, self.identity)
        self._people: dict[str, Standing] = {}  # as the list has them
        self._out_of_step: set[str] = set()  # those whom the store has otherwise
        self._offers: list[Roster] = []  # heard and not yet weighed
        self._nonce = secrets.token_hex(16)
        self._echo = ""
        self._connection: object = None
        self._prepared = False
        self._reported: DoorReport | None = None
        self._progress, self._heartbeat, self._knock = Timer(0.5), Timer(10), Timer(1)
        self._handover, self._refresh = Timer(1), Timer(30)
        self.listen(self.topics.roster, self._on_roster)
        self.listen(self.topics.answer(role.device_id), self._on_answer)
        self.listen(self.topics.station("call"), self._on_call)

    def sync_status(self) -> dict[str, Any]:
        if not self._prepared:
            return replica.stored_door_status(self.store, self._role)
        return replica.door_status(self._role, self._roster, len(self.fetcher.wanted))

    def site_key(self, number: int) -> bytes:
        if self._roster is None or number != self._roster.key_number:
            raise Rejected("this door has not that site key")
        return self._roster.site_key(self._role.device_id, self._key)

    def step(self) -> None:
        if not self._prepared:
            self._prepare()
        while self._offers:
            with suppress(ValueError):
                self._weigh(self._offers[0])
            del self._offers[0]
        if self._roster and (damaged := self.store.people.damaged):
            self._mend(damaged)
        if (connection := self.link.connection) is None or self._role.expelled:
            return
        if connection is not self._connection:
            self._connection, self._reported = connection, None
            self.link.publish(self._presence, b"online", retain=True)
            self._refresh.restart()
        if self._refresh.due():  # in case the broker dropped a list while the station was going away
            self.listen(self.topics.roster, self._on_roster)
        if wants := self.fetcher.advance(time.monotonic()):
            self._send("wants", replace(self._report(), wants=wants).seal(self._key))
        self._keep_station_informed()

    def say_goodbye(self) -> None:
        if receipt := self.link.publish(self._presence, b"offline", retain=True):
            receipt.wait(0.5)

    def _prepare(self) -> None:
        if self._roster:
            self._people = self._read(self._roster)
            self._want_missing(self._people.keys())
        else:
            replica.forget_roster(self.store)  # matters if the stored list was damaged
        entries = self.store.people.entries().items()
        self._out_of_step = {each for each, e in entries if self._people.get(each) != (e.version, e.enabled)}
        self._prepared = True

    def _on_roster(self, message: Message) -> None:
        if self._roster and message.payload == self._roster.signed:
            return
        roster = Roster.read(self.identity, message.payload)
        if self._roster or self._expels(roster):  # any list may be an old one, until one answers the nonce
            self._offer(roster)

    def _on_answer(self, message: Message) -> None:
        purpose = f"answer {self._role.device_id} {'' if self._roster else self._nonce}"
        self._offer(Roster.read(self.identity, self.identity.verify(purpose, message.payload)))
        self._reported = None

    def _offer(self, roster: Roster) -> None:
        if not any(covers(other.position, roster.position) for other in self._offers):
            self._offers = [each for each in self._offers if not covers(roster.position, each.position)]
            self._offers.append(roster)

    def _on_call(self, message: Message) -> None:
        call = json.loads(self.identity.verify("call", message.payload))
        self._echo = call["nonce"]
        self._hand_over_if_ahead_of(tuple(call["position"]))
        if self._roster and call["door"] == self._role.device_id:
            for person_id in call["wants"]:
                self._hand_back(person_id, self._roster.key_number)

    def _weigh(self, roster: Roster) -> None:
        mine = self._roster.position if self._roster else ()
        if self._expels(roster):
            self._accept_expulsion()
        elif not covers(roster.position, mine):
            self._hand_over_if_ahead_of(roster.position)
            if not covers(mine, roster.position):
                self._take_revocations(roster, mine)
        elif roster.position != mine and not self._role.expelled:
            self._follow(roster)

    def _follow(self, roster: Roster) -> None:
        """Reads only the entries that the new list changes, so that a revocation is quick in a large site."""
        before, people = self._people, self._read(roster)
        concerned = {each for each, standing in people.items() if before.get(each) != standing}
        concerned |= before.keys() - people.keys() | self._out_of_step
        replica.follow(self.store, roster, people, concerned)
        self._people, self._out_of_step = people, set()
        self._want_missing(concerned)
        self._roster = roster

    def _expels(self, roster: Roster) -> bool:
        return roster.expels(self._role.device_id, self._role.invitation)

    def _accept_expulsion(self) -> None:
        """No revocation will reach this door again, so it may admit nobody."""
        if not self._role.expelled:
            with self.store.transaction():
                replica.remove_everyone(self.store, ACTOR)
                replica.forget_roster(self.store)
                save_role(self.store, replace(self._role, expelled=True))
                self.store.record(Event(Kind.SITE, reason="expelled", actor=ACTOR))
            self._role, self._roster = replace(self._role, expelled=True), None
            self.fetcher.want({})

    def _take_revocations(self, roster: Roster, mine: Position) -> None:
        """From a restored station that has yet to learn what this door knows."""
        people = self._read(roster)
        with self.store.transaction():
            for person_id, entry in self.store.people.entries().items():
                removed_if_absent = knows(roster.position, entry.known_since)
                version, enabled = people.get(person_id, (entry.version, not removed_if_absent))
                if entry.enabled and not (enabled and knows(mine, version)):
                    replica.set_standing(self.store, person_id, (entry.version, False))
                    self._out_of_step.add(person_id)

    def _read(self, roster: Roster) -> dict[str, Standing]:
        return roster.people(roster.site_key(self._role.device_id, self._key))

    def _want_missing(self, concerned: Set[str]) -> None:
        wanted = {}
        for person_id in concerned | self.fetcher.wanted.keys():
            entry = self.store.people.entry(person_id)
            if person_id in self._people and (entry is None or entry.awaiting_update):
                wanted[person_id] = self._people[person_id]
        self.fetcher.want(wanted)

    def _mend(self, damaged: set[str]) -> None:
        with self.store.transaction():
            for person_id in damaged:
                if standing := self._people.get(person_id):
                    entry = self.store.people.entry(person_id)
                    enabled = standing[1] and (entry is None or entry.enabled)
                    replica.set_standing(self.store, person_id, (standing[0], enabled))
                else:
                    self.store.people.discard(person_id, ACTOR)
        self._want_missing(damaged)

    def _report(self) -> DoorReport:
        if self._roster is None:
            return DoorReport((), 0, self._echo, self._nonce)
        return DoorReport(self._roster.position, len(self.fetcher.wanted), self._echo)

    def _keep_station_informed(self) -> None:
        report, last = self._report(), self._reported
        if (
            last is None
            or replace(last, missing=report.missing) != report
            or (last.missing != report.missing and (not report.missing or self._progress.due()))
            or (self._knock if report.nonce else self._heartbeat).due()
        ):
            self._send("report", report.seal(self._key), retain=True)
            self._reported = report

    def _hand_over_if_ahead_of(self, position: Position) -> None:
        if self._roster and not covers(position, self._roster.position) and self._handover.due():
            self._send("list", self._roster.signed)

    def _hand_back(self, person_id: str, key_number: int) -> None:
        with suppress(DamagedRecord):
            if (found := self.store.people.with_captures(person_id)) and found[0].signature:
                self._send(
                    "record", seal_record(record_as_signed(*found), key_number, self.site_key(key_number))
                )

    def _send(self, name: str, payload: bytes, *, retain: bool = False) -> None:
        self.link.publish(self.topics.door(self._role.device_id, name), payload, retain=retain)
