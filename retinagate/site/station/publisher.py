"""Keeps what the broker retains equal to the station's store, over one connection.

Erasures go before the list and records after it, so the broker's list always names every record there.
"""

import hashlib
from collections import deque
from collections.abc import Iterable
from contextlib import suppress

from retinagate.mqtt.connection import Connection, Receipt
from retinagate.site.wire.record import seal_record, sign_record
from retinagate.site.wire.roster import Roster
from retinagate.site.wire.signing import Authority
from retinagate.storage.errors import DamagedRecord
from retinagate.storage.store import Store

IN_FLIGHT = 16  # messages; a revocation waits behind no more than these
TIMEOUT = 10.0  # seconds


class Interrupted(Exception):
    """The broker stopped answering. What it holds must be found out again."""


class Publisher:
    def __init__(self, store: Store, authority: Authority, connection: Connection) -> None:
        self.connection = connection
        self._store, self._authority, self._identity = store, authority, authority.identity
        self._complete_topic = self._identity.topics.station("complete")
        self._receipts: deque[Receipt] = deque()
        self._retained: dict[str, int] = {}  # the version of each record there; 0 if unknown
        self._key_number = 0
        self._due: dict[str, None] = {}
        self._asked: dict[str, None] = {}
        self._listed: dict[str, tuple[int, bool]] = {}
        self._unannounced = b""
        self.found = self._look_at_broker()

    @property
    def busy(self) -> bool:
        return bool(self._due or self._asked)

    def publish_roster(self, roster: Roster) -> None:
        self._listed = roster.people(self._authority.site_key(roster.terms.key_number))
        enabled = {each: version for each, (version, is_enabled) in self._listed.items() if is_enabled}
        for person_id in self._retained.keys() - enabled.keys():
            self.send(self._identity.person_topic(person_id), b"", retain=True)
            del self._retained[person_id]
        if roster.terms.key_number != self._key_number:
            self.distrust_records()
        self._key_number = roster.terms.key_number
        self.send(self._identity.topics.roster, roster.signed, retain=True)
        stale = (each for each, version in enabled.items() if self._retained.get(each) != version)
        self._due = dict.fromkeys(sorted(stale, key=enabled.__getitem__, reverse=True))
        self._unannounced = _digest(roster)

    def suspect(self, roster: Roster) -> None:
        """The broker may hold the records of a list that this connection did not publish."""
        listed = roster.people(self._authority.site_key(roster.terms.key_number))
        self._retained = dict.fromkeys(listed, 0) | self._retained

    def distrust_records(self) -> None:
        self._retained = dict.fromkeys(self._retained, 0)

    def serve(self, person_ids: Iterable[str]) -> None:
        self._asked |= dict.fromkeys(each for each in person_ids if each in self._listed)

    def advance(self) -> None:
        """Send a few records: first those that a door waits for."""
        for _ in range(IN_FLIGHT):
            if self.busy:
                person_id = next(iter(self._asked or self._due))
                self._publish_record(person_id)
                self._asked.pop(person_id, None)
                self._due.pop(person_id, None)
        if self._unannounced and not self._due:
            self.send(self._complete_topic, self._unannounced, retain=True)
            self._unannounced = b""

    def send(self, topic: str, payload: bytes, *, retain: bool = False) -> None:
        if len(self._receipts) >= IN_FLIGHT and not self._receipts.popleft().wait(TIMEOUT):
            raise Interrupted
        if (receipt := self.connection.publish(topic, payload, 1, retain)) is None:
            raise Interrupted
        self._receipts.append(receipt)

    def flush(self, timeout: float) -> None:
        if self._receipts:
            self._receipts[-1].wait(timeout)

    def _publish_record(self, person_id: str) -> None:
        with suppress(DamagedRecord):
            found = self._store.people.with_captures(person_id)
            if found and not found[0].awaiting_update:
                record, site_key = found[0], self._authority.site_key(self._key_number)
                payload = seal_record(sign_record(self._authority, *found), self._key_number, site_key)
                retain = record.person.enabled and self._listed[person_id][1]
                self.send(self._identity.person_topic(person_id), payload, retain=retain)
                if retain:
                    self._retained[person_id] = record.version

    def _look_at_broker(self) -> Roster | None:
        try:
            signed = self.connection.retained(self._identity.topics.roster, TIMEOUT)
            roster = Roster.read(self._identity, signed or b"")
        except ValueError:
            return None
        listed = roster.people(self._authority.site_key(roster.terms.key_number))
        self._retained = {each: version for each, (version, enabled) in listed.items() if enabled}
        self._key_number = roster.terms.key_number
        if self.connection.retained(self._complete_topic, TIMEOUT) != _digest(roster):
            self.distrust_records()
        return roster


def _digest(roster: Roster) -> bytes:
    return hashlib.sha256(roster.signed).hexdigest().encode()
