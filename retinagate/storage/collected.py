"""The doors' audit records, as their station keeps them.

Each door's rows are numbered in the order of arrival and carry a keyed hash, and the ledger holds the range
of those numbers. So a row that is changed, added or removed shows, and each door is pruned by itself.
"""

import hmac
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from retinagate.storage.chain import ChainReport
from retinagate.storage.database import Database
from retinagate.storage.errors import DamagedStore
from retinagate.storage.ledger import Ledger
from retinagate.storage.sealing import encode

_RANGES = "collected"  # by door: the last number that was pruned, and the last that was given
_BATCH = 1000  # rows in one hold of the lock, so that the door never waits long
NOTE = 0  # in place of a sequence number, for what the station itself says of a door's trail


class Copy(NamedTuple):
    """A door's record. Its fields are the table's columns, between the number and the keyed hash."""

    sequence: int  # at the door
    time: str
    running_time: int  # the station's, when the record was written
    repeats: int
    kind: str
    outcome: str | None = None
    reason: str | None = None
    person_id: str | None = None
    actor: str | None = None
    detail: str | None = None
    id: str | None = None
    link: str = ""  # its hash in the door's chain


class CollectedTrails:
    def __init__(self, database: Database, ledger: Ledger, key: bytes) -> None:
        self._database, self._ledger, self._key = database, ledger, key
        self._expired = float("-inf")  # the running time up to which records are past their retention

    def counts(self) -> dict[str, int]:
        """For every door that has ever delivered, also one that is gone."""
        return {door: last - pruned for door, (pruned, last) in sorted(self._ranges().items())}

    def add(self, door: str, copies: Iterable[Copy]) -> None:
        """Passes over those that are here already, or are too old to keep."""
        with self._database.transaction():
            pruned, last = self._ranges().get(door) or self._range_of_rows(door)
            for copy in copies:
                if copy.running_time > self._expired and not self._has(door, copy):
                    row = (door, last := last + 1, *copy)
                    statement = f"INSERT OR REPLACE INTO collected VALUES ({'?, ' * len(row)}?)"
                    self._database.execute(statement, *row, self._mac(row))
            self._set_range(door, pruned, last)

    def open(self, row: Sequence[Any]) -> Copy | None:
        """None for a row that was altered."""
        return Copy(*row[2:-1]) if hmac.compare_digest(row[-1], self._mac(row[:-1])) else None

    def verify(self, door: str) -> ChainReport:
        (pruned, last), intact = self._ranges()[door], 0
        expected = pruned + 1
        for row in self._rows(door, pruned, last):
            if row[1] != expected and row[1] > self._ranges()[door][0] + 1:  # or else pruned meanwhile
                break
            if not self.open(row):
                return ChainReport(intact, f"the copy of {door}'s record {row[2]} was altered")
            expected, intact = row[1] + 1, intact + 1
        missing = self._ranges()[door][0] < expected <= last
        return ChainReport(intact, f"a copy of one of {door}'s records is missing" if missing else None)

    def prune(self, keep: int, older_than: float) -> bool:
        """As for the box's own trail, but for each door, so that no door pushes out another's records."""
        self._expired, room = older_than, _BATCH
        with self._database.transaction():
            for door, (pruned, last) in self._ranges().items():
                through, notes = pruned, []
                for row in self._rows(door, pruned, min(last, pruned + room), batch=16):
                    copy = self.open(row)  # an edited age must not get evidence pruned
                    if copy and row[1] > last - keep and copy.running_time > older_than:
                        if copy.sequence != NOTE:
                            break
                        notes.append((row[1], copy))  # the records that came after it may be far older
                    elif copy:
                        through = row[1]
                if through > pruned:
                    self._database.execute(
                        "DELETE FROM collected WHERE door = ? AND number <= ?", door, through
                    )
                    self._set_range(door, through, last)
                    self.add(door, (note for number, note in notes if number < through))
                    self._database.scrub_after_commit()
                    room -= through - pruned
        return room == 0

    def carry_over(self, old: "CollectedTrails") -> None:
        """Add what a replaced store has collected since the backup. A dead door cannot send it again."""
        with suppress(DamagedStore):
            for door, (pruned, last) in old._ranges().items():
                self.add(door, filter(None, map(old.open, old._rows(door, pruned, last))))

    def _has(self, door: str, copy: Copy) -> bool:
        query = "SELECT * FROM collected WHERE time = ? AND door = ? AND sequence = ? AND link = ?"
        return any(map(self.open, self._database.rows(query, copy.time, door, copy.sequence, copy.link)))

    def _rows(self, door: str, after: int, last: int, batch: int = _BATCH) -> Iterator[Any]:
        query = (
            "SELECT * FROM collected WHERE door = ? AND number > ? AND number <= ? ORDER BY number LIMIT ?"
        )
        while rows := self._database.rows(query, door, after, last, batch):
            yield from rows
            after = rows[-1][1]

    def _ranges(self) -> dict[str, Sequence[int]]:
        with self._database.lock:
            return dict(self._ledger.document(_RANGES) or {})

    def _range_of_rows(self, door: str) -> tuple[int, int]:
        """If the ledger's document is damaged, new rows must not take the numbers of old ones."""
        query = "SELECT coalesce(min(number) - 1, 0), coalesce(max(number), 0) FROM collected WHERE door = ?"
        pruned, last = self._database.rows(query, door)[0]
        return pruned, last

    def _set_range(self, door: str, pruned: int, last: int) -> None:
        self._ledger.set_document(_RANGES, self._ranges() | {door: [pruned, last]})

    def _mac(self, fields: Sequence[object]) -> bytes:
        return hmac.digest(self._key, encode(fields), "sha256")[:16]
