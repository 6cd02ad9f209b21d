"""A door's side of the site: follow the station's list, fetch what is missing, and report."""

import json
import secrets
import time
from collections.abc import Callable, Set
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
from retinagate.site.follower.lists import HeldLists
from retinagate.site.follower.status import door_status
from retinagate.site.follower.trail import batch_for
from retinagate.site.peer import Peer
from retinagate.site.state import (
    ACTOR,
    OWN_HOLDS,
    READ_AT,
    SPENT,
    UNSTORED,
    UNVOUCHED,
    DoorRole,
    save_role,
    why_out_of_service,
)
from retinagate.site.wire.position import covers
from retinagate.site.wire.record import record_as_signed, seal_record
from retinagate.site.wire.report import DoorHealth, DoorReport, open_holds
from retinagate.site.wire.roster import Roster
from retinagate.site.wire.signing import NewerFormat
from retinagate.site.wire.trail import TrailRequest
from retinagate.storage.errors import DamagedRecord, StoreError
from retinagate.storage.holds import Holds
from retinagate.storage.store import Store

REFRESH = 30.0  # seconds between two readings of the broker's list
NEWER_FORMAT = "The station's list is from a newer version of retinagate. Upgrade this door."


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


def is_expelled(invitation: DoorRole, mqtt: MqttConfig) -> bool:
    """By the list that the broker retains. False if there is none to read."""
    connection = Connection(mqtt, f"retinagate-{invitation.device_id}-join")
    with suppress(RetinagateError, ValueError), closing(connection):
        connection.open()
        signed = connection.retained(invitation.identity.topics.roster, CONNECT_TIMEOUT)
        return Roster.read(invitation.identity, signed or b"").expels(
            invitation.device_id, invitation.invitation
        )
    return False


class Follower(Peer):
    def __init__(
        self,
        store: Store,
        role: DoorRole,
        mqtt: MqttConfig,
        health: Callable[[], DoorHealth | None] = lambda: None,
    ) -> None:
        self._presence = role.identity.topics.door(role.device_id, "availability")
        will = Message(self._presence, b"offline", retained=True)
        super().__init__(store, Link(mqtt, f"retinagate-{role.device_id}-site", will), role.identity)
        self._role, self._key = role, bytes.fromhex(role.door_key)
        self._lists = HeldLists(store, role)
        self._health = health
        self._own_offers: list[Holds] = []
        self._answered = False  # the offers include the station's answer to the nonce
        self._newer_format = False
        self._read_on: object = None  # the connection over which the broker last showed the newest list
        self._read_at = 0.0  # monotonic
        self._owes_lists = False  # the station may lack something that they hold
        self._nonce = secrets.token_hex(16)
        self._echo = ""
        self._connection: object = None
        self._prepared = False
        self._reported: DoorReport | None = None
        self._progress, self._heartbeat, self._knock = Timer(0.5), Timer(10), Timer(1)
        self._handover, self._refresh = Timer(1), Timer(REFRESH)
        self.listen(self.topics.roster, self._on_roster)
        self.listen(self.topics.answer(role.device_id), self._on_answer)
        self.listen(self.topics.station("call"), self._on_call)
        self.listen(self.topics.own_holds(role.device_id), self._on_own_holds)
        self.listen(self.topics.trail_request(role.device_id), self._on_trail_request)

    @property
    def problem(self) -> str | None:
        return NEWER_FORMAT if self._newer_format else super().problem

    @property
    def is_stuck(self) -> bool:
        return self._newer_format or super().is_stuck

    @property
    def awaits_list(self) -> bool:
        return not self._read_at and not self.is_stuck and not why_out_of_service(self.store, self._role)

    def sync_status(self) -> dict[str, Any]:
        connection = self.link.connection
        fresh = (
            connection is not None
            and connection is self._read_on
            and time.monotonic() - self._read_at < 3 * REFRESH
        )
        confirmed = fresh and not self._offers and len(self._lists.held) == 1
        return door_status(
            self.store, self._role, len(self.fetcher.wanted), confirmed=confirmed, stuck=self.is_stuck
        )

    def site_key(self, number: int) -> bytes:
        return self._lists.site_key(number)

    def step(self) -> None:
        if self._newer_format:  # in the store, so that a restart forgets nothing
            UNVOUCHED.write(self.store, True)
        self._weigh_offers()
        if not self._prepared:
            self._prepare()
        while self._own_offers:
            replica.join_own_holds(self.store, self._own_offers[0], ACTOR)
            del self._own_offers[0]
        if self._lists.held and (damaged := self.store.people.damaged):
            self._mend(damaged)
        if (connection := self.link.connection) is None or self._role.expelled:
            return
        if connection is not self._connection:
            self._connection, self._reported = connection, None
            self.link.publish(self._presence, b"online", retain=True)
            self._refresh.restart()
        if self._refresh.due():  # shows that the door is not cut off, whether or not the station runs
            self.listen(self.topics.roster, self._on_roster)
        if self._owes_lists and self._handover.due():
            self._hand_over()
        if wants := self.fetcher.advance(time.monotonic()):
            self._send("wants", replace(self._report(), wants=wants).seal(self._key))
        self._keep_station_informed()

    def say_goodbye(self) -> None:
        if receipt := self.link.publish(self._presence, b"offline", retain=True):
            receipt.wait(0.5)

    @property
    def _is_vouched_for(self) -> bool:
        return bool(self._lists.held) and not UNVOUCHED.read(self.store)

    def _prepare(self) -> None:
        if self._lists.held:
            self._want_missing(self._lists.take(self._lists.held[0]))
        else:
            replica.forget_roster(self.store)  # matters if the stored list was damaged
        replica.join_own_holds(self.store, Holds(), ACTOR)
        self._prepared = True

    def _on_roster(self, message: Message) -> None:
        roster = self._read(message.payload)
        # Any list may be an old one, until one answers the nonce.
        if self._lists.held or self._offers or self._expels(roster):
            self._offers[roster.signed] = roster

    def _on_answer(self, message: Message) -> None:
        nonce = "" if self._is_vouched_for and not self._newer_format else self._nonce
        roster = self._read(self.identity.verify(f"answer {self._role.device_id} {nonce}", message.payload))
        self._offers[roster.signed], self._reported = roster, None
        if nonce:
            self._answered, self._newer_format = True, False

    def _read(self, signed: bytes) -> Roster:
        try:
            return Roster.read(self.identity, signed)
        except NewerFormat:
            self._newer_format, self._answered = True, False
            raise

    def _on_own_holds(self, message: Message) -> None:
        self._own_offers.append(open_holds(message.payload, self._key))

    def _on_trail_request(self, message: Message) -> None:
        request = TrailRequest.open(message.payload, self._key)
        self._send("trail", batch_for(self.store, request).seal(self._key))

    def _on_call(self, message: Message) -> None:
        call = json.loads(self.identity.verify("call", message.payload))
        if call["nonce"] != self._echo:  # before the echo, which tells the station that it has all
            self._hand_over()
        self._echo = call["nonce"]
        self._owes_lists |= not covers(tuple(call["position"]), self._lists.position)
        if self._lists.held and call["door"] == self._role.device_id:
            for person_id in call["wants"]:
                self._hand_back(person_id, self._lists.held[0].roster.terms.key_number)

    def _weigh_offers(self) -> None:
        try:
            for signed, roster in list(self._offers.items()):
                self._weigh(roster)
                del self._offers[signed]
        except StoreError:
            with suppress(StoreError):  # a small write may fit where the list did not
                UNSTORED.write(self.store, True)
            raise
        if self._answered:
            UNVOUCHED.write(self.store, False)
            self._answered, self._nonce = False, secrets.token_hex(16)  # an answer serves once

    def _weigh(self, roster: Roster) -> None:
        if self._role.expelled or self._expels(roster):
            self._accept_expulsion()
            return
        try:
            new = self._lists.open(roster)
        except ValueError:  # from before this door's invitation, or from a station that has forgotten it
            self._owes_lists, self._read_on, self._answered = True, None, False
            return
        self._want_missing(self._lists.take(new))
        if self._lists.is_newest(new):
            UNSTORED.write(self.store, False)
            READ_AT.write(self.store, self.store.running_time)
            self._read_on, self._read_at = self.link.connection, time.monotonic()
        else:
            self._owes_lists = True

    def _expels(self, roster: Roster) -> bool:
        return roster.expels(self._role.device_id, self._role.invitation)

    def _accept_expulsion(self) -> None:
        """No revocation will reach this door again, so it may admit nobody."""
        if not self._role.expelled:
            with self.store.transaction():
                replica.remove_everyone(self.store, ACTOR)
                replica.forget_roster(self.store)
                SPENT.write(self.store, [*SPENT.read(self.store), self._role.name])
                save_role(self.store, replace(self._role, expelled=True))
                self.store.record(Event(Kind.SITE, reason="expelled", actor=ACTOR))
            self._role, self._lists = replace(self._role, expelled=True), HeldLists(self.store, self._role)
            self.fetcher.want({})

    def _want_missing(self, concerned: Set[str]) -> None:
        wanted = {}
        for person_id in concerned | self.fetcher.wanted.keys():
            entry = self.store.people.entry(person_id)
            if person_id in self._lists.people and (entry is None or entry.awaiting_update):
                wanted[person_id] = self._lists.people[person_id]
        self.fetcher.want(wanted)

    def _mend(self, damaged: set[str]) -> None:
        with self.store.transaction():
            for person_id in damaged:
                if standing := self._lists.people.get(person_id):
                    entry = self.store.people.entry(person_id)
                    enabled = standing[1] and (entry is None or entry.enabled)
                    replica.set_standing(self.store, person_id, (standing[0], enabled))
                else:
                    self.store.people.discard(person_id, ACTOR)
        self._want_missing(damaged)

    def _report(self) -> DoorReport:
        lists, own = self._lists, Holds.from_json(OWN_HOLDS.read(self.store))
        report = DoorReport(
            (), 0, self._echo, own=own, trail=self.store.audit.chain.mark, health=self._health()
        )
        if not self._is_vouched_for:
            return replace(report, nonce=self._nonce)
        missing = len(self.fetcher.wanted)
        return replace(report, position=lists.position, missing=missing, fingerprint=lists.fingerprint)

    def _keep_station_informed(self) -> None:
        report, last = self._report(), self._reported
        if (
            last is None
            or replace(last, missing=report.missing, trail=report.trail) != report
            or (last.missing and not report.missing)
            or (last != report and self._progress.due())
            or (self._knock if report.nonce else self._heartbeat).due()
        ):
            self._send("report", report.seal(self._key), retain=True)
            self._reported = report

    def _hand_over(self) -> None:
        for each in self._lists.held:
            self._send("list", each.roster.signed)
        self._owes_lists = False

    def _hand_back(self, person_id: str, key_number: int) -> None:
        with suppress(DamagedRecord):
            if (found := self.store.people.with_captures(person_id)) and found[0].signature:
                self._send(
                    "record", seal_record(record_as_signed(*found), key_number, self.site_key(key_number))
                )

    def _send(self, name: str, payload: bytes, *, retain: bool = False) -> None:
        self.link.publish(self.topics.door(self._role.device_id, name), payload, retain=retain)
