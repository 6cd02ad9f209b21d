"""The audit trail: writing, coalescing, reading, and what is still to be sent."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from retinagate.access.audit import Event, Kind, Record
from retinagate.access.clock import iso
from retinagate.access.decision import Outcome
from retinagate.storage.chain import Chain, ChainReport
from retinagate.storage.database import Database
from retinagate.storage.directory import Directory
from retinagate.storage.errors import DamagedStore
from retinagate.storage.ledger import Ledger

COALESCING_WINDOW = 600.0  # seconds
MAX_FIELD_LENGTH = 300  # characters; with the bound on records, this bounds the trail's size


@dataclass
class _Run:
    began: float  # monotonic s
    last: datetime
    repeats: int = 0


class AuditTrail:
    def __init__(self, database: Database, ledger: Ledger, directory: Directory, key: bytes) -> None:
        self.chain = Chain(database, ledger, key)
        self._database, self._ledger, self._directory = database, ledger, directory
        self._runs: dict[Event, _Run] = {}
        self._runs_before: dict[Event, _Run] | None = None  # the transaction, in case it fails
        database.on_end.append(self._settle)
        self._delivered: int = ledger.get("audit_delivered", 0)
        self._watchers: list[Callable[[], object]] = []

    def append(self, event: Event, at: datetime | None = None) -> None:
        """The first of a run of like faults is written at once, and the rest later as one counted record.

        `at` is when it happened, if that was not just now.
        """
        like, at = replace(event, id=None), at or datetime.now(UTC)
        with self._database.lock:
            run = self._runs.get(like)
            if run and time.monotonic() - run.began < COALESCING_WINDOW:
                run.repeats, run.last = run.repeats + 1, at
                return
        with self._database.transaction():
            self.flush(everything=not event.coalesces)
            self._write(event, 1, at)
            if event.coalesces:
                self._runs[like] = _Run(time.monotonic(), at)

    def correct_last(self, event: Event, at: datetime) -> None:
        """Only for a caller that has held the database's lock since it appended: nobody has read that."""
        with self._database.transaction():
            self.chain.step_back()
            self._write(event, 1, at)

    def flush(self, *, everything: bool) -> None:
        """Write the counts of runs that are over, and how far delivery has come."""
        with self._database.transaction():
            if self._runs_before is None:
                self._runs_before = dict(self._runs)
            for event, run in list(self._runs.items()):
                if everything or time.monotonic() - run.began >= COALESCING_WINDOW:
                    if run.repeats:
                        self._write(event, run.repeats, run.last)
                    del self._runs[event]
            if self._delivered != self._ledger.get("audit_delivered", 0):
                self._ledger.set("audit_delivered", self._delivered)

    def read(
        self,
        *,
        after: int = 0,
        since: datetime | None = None,
        until: datetime | None = None,
        person_id: str | None = None,
        outcome: Outcome | None = None,
        kind: Kind | None = None,
        last: int | None = None,
    ) -> Iterator[Record]:
        """Oldest first; `until` is exclusive, and `last` keeps the newest so many."""
        filters = {
            "sequence <= ?": self.chain.head,
            "time >= ?": since and iso(since),
            "time < ?": until and iso(until),
            "person_id = ?": person_id,
            "outcome = ?": outcome,
            "kind = ?": kind,
        }
        filters = {test: value for test, value in filters.items() if value is not None}
        condition = " AND ".join(filters)
        if last is not None:
            query = f"SELECT sequence FROM audit WHERE {condition} ORDER BY sequence DESC LIMIT 1 OFFSET ?"
            after = max(after, self._database.value(query, *filters.values(), min(last, 2**62)) or 0)
        return map(self.record_of, self.chain.rows(after, condition, *filters.values()))

    def carry_over(self, old: "AuditTrail") -> None:
        """Append what another trail has and this one lacks. If it continues this one, the numbers stay."""
        with self._database.transaction():
            intact = False
            with suppress(DamagedStore):
                for row in old.chain.rows(old.chain.anchor):
                    if old.chain.is_authentic(row) and not self.chain.has_had(row):
                        self.chain.append(row[1:-1])
                intact = old.verify().intact
            if self.chain.head == old.chain.head:
                self.mark_delivered(old._delivered)
            if not intact:  # or else the new chain would vouch for a trail with holes
                self.append(Event(Kind.DAMAGE, reason="altered_record", detail="in the replaced store"))
            for name in ("running_time", "latest_time"):
                if values := [value for each in (self, old) if (value := each._ledger.get(name))]:
                    self._ledger.set(name, max(values))

    def verify(self) -> ChainReport:
        return self.chain.verify()

    @property
    def latest_time(self) -> datetime | None:
        """The furthest that the trail has come, even if the clock went back since."""
        latest = self._ledger.get("latest_time")
        return datetime.fromisoformat(latest) if latest else None

    def undelivered(self, limit: int) -> list[Record]:
        return list(islice(self.read(after=self._delivered), limit))

    def mark_delivered(self, sequence: int) -> None:
        """Reaches the disk with the next write: a crash only repeats records, under their old numbers."""
        self._delivered = max(self._delivered, sequence)

    @property
    def backlog(self) -> int:
        return max(0, self.chain.head - max(self._delivered, self.chain.anchor))

    def watch(self, callback: Callable[[], object]) -> None:
        self._watchers.append(callback)

    def _settle(self, committed: bool) -> None:
        if not committed and self._runs_before is not None:
            self._runs = self._runs_before
        self._runs_before = None

    def _write(self, event: Event, count: int, at: datetime) -> None:
        now = iso(at)
        fields = (text and _storable(text) for text in astuple(event))
        self.chain.append((now, int(self._ledger.get("running_time", 0)), count, *fields))
        self._ledger.set("latest_time", max(now, self._ledger.get("latest_time", now)))
        for callback in self._watchers:
            self._database.after_commit(callback)

    def record_of(self, row: Any) -> Record:
        if not self.chain.is_authentic(row):
            return Record(row[0], datetime.fromtimestamp(0, UTC), Event(Kind.DAMAGE, reason="altered_record"))
        sequence, written, _, count, kind, outcome, *fields, _ = row
        event = Event(Kind(kind), outcome and Outcome(outcome), *fields)
        entry = self._directory.get(event.person_id) if event.person_id else None
        return Record(sequence, datetime.fromisoformat(written), event, count, entry.name if entry else None)


def _storable(text: str) -> str:
    return text[:MAX_FIELD_LENGTH].encode(errors="replace").decode()
