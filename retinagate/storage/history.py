"""Searches the box's own audit trail and those that it has collected, as one history in the order of time."""

import heapq
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any

from retinagate.access.audit import RECORD_FIELDS, Kind
from retinagate.access.clock import iso
from retinagate.access.decision import Outcome
from retinagate.storage.collected import Copy
from retinagate.storage.database import Database
from retinagate.storage.store import Store

Place = tuple[str, str, int]  # time, door and number, which order the history
Json = dict[str, Any]

_ALTERED = "altered_record"
PAGE = 5000  # records at once, which bounds the daemon's memory


@dataclass(frozen=True)
class Search:
    door: str | None = None
    person_id: str | None = None
    since: datetime | None = None
    until: datetime | None = None  # exclusive
    outcome: Outcome | None = None
    kind: Kind | None = None
    newest_first: bool = False


class History:
    def __init__(self, store: Store, device_id: str) -> None:
        self._store, self._device_id = store, device_id

    def doors(self) -> list[str]:
        return sorted({self._device_id, *self._store.collected.counts()})

    def page(self, search: Search, limit: int, past: Place | None = None) -> tuple[list[Json], Place | None]:
        """The records, and the place at which to go on if there are more."""
        # A connection of its own, so that the door never waits for a search.
        with closing(Database(self._store.database.path, read_only=True)) as database:
            own = self._own(database, search, limit + 1, past)
            collected = self._collected(database, search, limit + 1, past)
            merged = heapq.merge(own, collected, key=lambda each: each[0], reverse=search.newest_first)
            found = list(islice(merged, limit + 1))
        self._store.database.scrub()  # which a reader holds up
        return [record for _, record in found[:limit]], found[limit - 1][0] if found[limit:] else None

    def all(self, search: Search) -> Iterator[Json]:
        records, past = self.page(search, PAGE)
        yield from records
        while past:
            records, past = self.page(search, PAGE, past)
            yield from records

    def last_entry(self, person_id: str) -> Json | None:
        search = Search(person_id=person_id, outcome=Outcome.GRANTED, kind=Kind.DECISION, newest_first=True)
        return next(iter(self.page(search, 1)[0]), None)

    def _own(
        self, database: Database, search: Search, limit: int, past: Place | None
    ) -> Iterator[tuple[Place, Json]]:
        if search.door not in (None, self._device_id):
            return
        audit = self._store.audit
        tests: dict[str, tuple[object, ...]] = {"+sequence <= ?": (audit.chain.head,)}
        if past:
            tests[f"(time, ?, sequence) {_beyond(search)} (?, ?, ?)"] = (self._device_id, *past)
        for row in _select(database, "audit", ("time", "sequence"), tests, search, limit, past):
            yield (
                (row[1], self._device_id, row[0]),
                audit.record_of(row).to_json() | {"door": self._device_id},
            )

    def _collected(
        self, database: Database, search: Search, limit: int, past: Place | None
    ) -> Iterator[tuple[Place, Json]]:
        if not self._store.collected.counts():
            return
        tests: dict[str, tuple[object, ...]] = {}
        if search.door:
            tests["+door = ?"] = (search.door,)  # the plus keeps SQLite on the index that is in order
        if past:
            tests[f"(time, door, number) {_beyond(search)} (?, ?, ?)"] = past
        for row in _select(database, "collected", ("time", "door", "number"), tests, search, limit, past):
            door, number, sequence, time = row[:4]
            copy = self._store.collected.open(row) or Copy(sequence, time, 0, 1, Kind.DAMAGE, None, _ALTERED)
            user = self._store.people.name_of(copy.person_id) if copy.person_id else None
            fields = copy._asdict() | {"count": copy.repeats, "user": user}
            record = {name: fields[name] for name in RECORD_FIELDS if fields[name] is not None}
            yield (time, door, number), record | {"door": door}


def _beyond(search: Search) -> str:
    return "<" if search.newest_first else ">"


def _select(
    database: Database,
    table: str,
    order: tuple[str, ...],
    tests: dict[str, tuple[object, ...]],
    search: Search,
    limit: int,
    past: Place | None,
) -> list[Any]:
    earliest, latest = search.since and iso(search.since), None
    if past and search.newest_first:
        latest = past[0]
    elif past:
        earliest = max(past[0], earliest or "")
    filters = {
        "time >= ?": earliest,
        "time <= ?": latest,
        "time < ?": search.until and iso(search.until),
        "person_id = ?": search.person_id,
        "outcome = ?": search.outcome,
        "kind = ?": search.kind,
    }
    tests = {test: (value,) for test, value in filters.items() if value is not None} | tests
    ordering = ", ".join(f"{column} {'DESC' if search.newest_first else 'ASC'}" for column in order)
    query = f"SELECT * FROM {table} WHERE {' AND '.join(tests) or 1} ORDER BY {ordering} LIMIT ?"
    return database.rows(query, *(value for values in tests.values() for value in values), limit)
