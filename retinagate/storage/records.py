"""The sealed rows of each person, checked against the directory whenever they are read."""

import json
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

from retinagate.access.audit import Event, Kind
from retinagate.access.person import Capture, Person
from retinagate.storage.audit import AuditTrail
from retinagate.storage.database import Database
from retinagate.storage.directory import Directory, Entry
from retinagate.storage.errors import DamagedRecord, DamagedStore, StoreError
from retinagate.storage.ledger import Ledger
from retinagate.storage.margins import Margins
from retinagate.storage.sealing import BrokenSeal, Sealer, encode, pack, unpack
from retinagate.storage.seen import Seen

log = logging.getLogger(__name__)

_COPY_FIELDS = ("version", "signature", "disabled_here", "awaiting_update")


@dataclass(frozen=True)
class PersonRecord:
    """A person, and how this box's copy of them stands to the other copies in a site."""

    person: Person
    version: int = 0
    signature: str = field(default="", repr=False)  # the station's, over the record as it came
    disabled_here: bool = False  # at this door, whatever the station says
    awaiting_update: bool = False  # the station has a newer version

    def changed(self, **fields: Any) -> Self:
        return replace(self, person=replace(self.person, **fields))

    def to_json(self) -> dict[str, Any]:
        return self.person.to_json() | {name: getattr(self, name) for name in _COPY_FIELDS}

    @classmethod
    def parse(cls, encoded: bytes) -> Self:
        fields = json.loads(encoded)
        copy = {name: fields.pop(name) for name in _COPY_FIELDS}
        return cls(Person.from_json(fields), **copy)


class Records:
    def __init__(
        self,
        database: Database,
        ledger: Ledger,
        directory: Directory,
        sealer: Sealer,
        audit: AuditTrail,
        seen: Seen,
    ) -> None:
        self._database, self._ledger, self._directory = database, ledger, directory
        self._sealer, self._audit, self._seen = sealer, audit, seen
        self.margins = Margins(database, ledger, directory)
        self._damaged: dict[str, bool] = {}  # whether the audit trail has it yet
        self._watchers: list[Callable[[str, bool], object]] = []

    def __len__(self) -> int:
        return len(self._directory)

    @property
    def damaged(self) -> set[str]:
        """The ids found damaged so far; `check` looks at everything."""
        return set(self._damaged)

    def watch(self, callback: Callable[[str, bool], object]) -> None:
        """Called after each commit with the person's id, and whether their templates changed."""
        self._watchers.append(callback)

    def get(self, person_id: str) -> Person | None:
        record = self.record(person_id)
        return record.person if record else None

    def record(self, person_id: str) -> PersonRecord | None:
        found = self.with_captures(person_id)
        return found[0] if found else None

    def captures(self, person_id: str) -> list[Capture]:
        found = self.with_captures(person_id)
        return found[1] if found else []

    def with_captures(self, person_id: str) -> tuple[PersonRecord, list[Capture]] | None:
        """Reads every row of the person afresh, and raises DamagedRecord if any is not as written."""
        with self._database.lock, suppress(BrokenSeal, DamagedStore):
            if entry := self._directory.get(person_id):
                captures = [self._capture(person_id, number) for number in entry.templates]
                found = self._record(person_id, entry), captures
                self._damaged.pop(person_id, None)
                return found
            if not self._database.rows("SELECT 1 FROM people WHERE id = ?", person_id):
                return None
        raise self._report(person_id)

    def all(self) -> list[Person]:
        return [record.person for record in self.records()]

    def records(self, ids: Sequence[str] | None = None) -> list[PersonRecord]:
        """By name, without those whose row is damaged."""
        records = []
        for person_id in self._ids() if ids is None else ids:
            with self._database.lock, suppress(BrokenSeal):
                if entry := self._directory.get(person_id):
                    records.append(self._record(person_id, entry))
                    continue
            self._look_into(person_id)
        return sorted(records, key=lambda record: record.person.name.casefold())

    def check(self) -> set[str]:
        for person_id in self._ids():
            self._look_into(person_id)
        return self.damaged

    def ids_of_rows(self) -> set[str]:
        return {row[0] for row in self._database.rows("SELECT id FROM people")}

    def index_codes(self, person_id: str | None = None) -> Iterator[tuple[str, int, bytes]]:
        """Person, template number and codes. Damage is reported, and the rest still comes."""
        for owner in [person_id] if person_id else self._ids():
            entry = self._directory.get(owner)
            if entry is None:
                self._look_into(owner)
                continue
            try:
                self._record(owner, entry)
            except (BrokenSeal, DamagedStore):
                self._look_into(owner)
            for number in entry.templates:
                if (codes := self._read_if_intact("codes", owner, number)) is not None:
                    yield owner, number, codes

    def template(self, person_id: str, number: int) -> bytes | None:
        packed = self._read_if_intact("templates", person_id, number)
        return unpack(packed)[1] if packed else None

    def _write(self, record: PersonRecord, captures: Sequence[Capture], *, keep_templates: bool) -> None:
        person = record.person
        with self._database.transaction():
            entry = self._directory.get(person.id)
            numbers = list(entry.templates) if entry and keep_templates else []
            if entry and not keep_templates:
                self._delete_templates(person.id, entry)
            numbers += [self._insert(person.id, capture) for capture in captures]
            fields = record.to_json()
            sealed, nonce = self._sealer.seal_apart(encode(fields), f"person {person.id}")
            self._database.execute("INSERT OR REPLACE INTO people VALUES (?, ?)", person.id, sealed)
            self._database.raise_format(person.format)
            repeated = {name: fields[name] for name in Entry._fields if name in fields}
            since = entry.known_since if entry else 0
            self._directory.put(person.id, Entry(nonce.hex(), numbers, first_version=since, **repeated))
            self._announce(person.id, bool(captures) or not keep_templates)

    def _erase(self, person_id: str) -> None:
        with self._database.transaction():
            self._delete_templates(person_id, self._directory.get(person_id))
            self._database.execute("DELETE FROM people WHERE id = ?", person_id)
            self._directory.put(person_id, None)
            self._announce(person_id, True)

    def _announce(self, person_id: str, templates_changed: bool) -> None:
        if templates_changed:
            self.margins.forget(person_id)
            self._database.after_commit(partial(self._damaged.pop, person_id, None))
        for callback in self._watchers:
            self._database.after_commit(partial(callback, person_id, templates_changed))

    def _insert(self, person_id: str, capture: Capture) -> int:
        number = self._ledger.next("templates")  # never reused, so an old row fits no new place
        contents = {"templates": pack([capture.picture, capture.template]), "codes": capture.codes}
        for table, plain in contents.items():
            sealed = self._sealer.seal(plain, f"{table} {number} {person_id}")
            self._database.execute(
                f"INSERT OR REPLACE INTO {table} VALUES (?, ?, ?)", number, person_id, sealed
            )
        self._seen.add(capture.picture, permanent=True)
        return number

    def _delete_templates(self, person_id: str, entry: Entry | None) -> None:
        for table in ("templates", "codes"):
            self._database.execute(f"DELETE FROM {table} WHERE person_id = ?", person_id)
            for number in entry.templates if entry else ():  # even if a row's owner was edited
                self._database.execute(f"DELETE FROM {table} WHERE id = ?", number)
        self._database.scrub_after_commit()

    def _ids(self) -> list[str]:
        """Of the directory in the order of the rows on disk, then of any rows that it does not know."""
        entries = dict(self._directory)
        strays = [row[0] for row in self._database.rows("SELECT id FROM people") if row[0] not in entries]
        return sorted(entries, key=lambda person_id: entries[person_id].templates) + strays

    def _record(self, person_id: str, entry: Entry) -> PersonRecord:
        sealed = self._database.value("SELECT sealed FROM people WHERE id = ?", person_id)
        plain = self._sealer.open_apart(sealed or b"", bytes.fromhex(entry.nonce), f"person {person_id}")
        record = PersonRecord.parse(plain)
        # Someone who was disabled while their rows were damaged is so in the directory alone.
        return record if entry.enabled or not record.person.enabled else record.changed(enabled=False)

    def _capture(self, person_id: str, number: int) -> Capture:
        picture, template = unpack(self._read("templates", person_id, number))
        return Capture(template, self._read("codes", person_id, number), picture)

    def _read(self, table: str, person_id: str, number: int) -> bytes:
        query = f"SELECT sealed FROM {table} WHERE id = ? AND person_id = ?"
        sealed = self._database.value(query, number, person_id)
        return self._sealer.open(sealed or b"", f"{table} {number} {person_id}")

    def _read_if_intact(self, table: str, person_id: str, number: int) -> bytes | None:
        try:
            return self._read(table, person_id, number)
        except (BrokenSeal, DamagedStore):
            self._look_into(person_id)
            return None

    def _look_into(self, person_id: str) -> None:
        """Tells damage, which it reports, from a change that another thread has just made."""
        with suppress(DamagedRecord):
            self.with_captures(person_id)

    def _report(self, person_id: str) -> DamagedRecord:
        if person_id not in self._damaged:
            log.error("the record of person %r is damaged or was tampered with", person_id)
        if not self._damaged.setdefault(person_id, False):
            with suppress(StoreError), self._database.transaction():
                self._audit.append(Event(Kind.DAMAGE, reason="damaged_record", person_id=person_id))
                self._database.after_commit(partial(self._damaged.__setitem__, person_id, True))
        entry = self._directory.get(person_id)
        return DamagedRecord(person_id, entry.name if entry else None)
