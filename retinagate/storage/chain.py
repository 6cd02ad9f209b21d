"""The audit table as a keyed hash chain. The ledger holds its head, and the anchor that pruning leaves."""

import hmac
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from retinagate.storage.database import Database
from retinagate.storage.ledger import Ledger
from retinagate.storage.sealing import encode

_MAC_BYTES = 16
_START = (0, "00" * _MAC_BYTES)
_BATCH = 1000  # rows in one hold of the lock, so that the door never waits long


@dataclass(frozen=True)
class ChainReport:
    records: int  # found intact
    problem: str | None = None

    @property
    def intact(self) -> bool:
        return self.problem is None


class Chain:
    """A row's last column holds the previous row's MAC and its own, so that each can be checked alone."""

    def __init__(self, database: Database, ledger: Ledger, key: bytes) -> None:
        self._database, self._ledger, self._key = database, ledger, key

    @property
    def head(self) -> int:
        return self._end("audit_head")[0]

    @property
    def mark(self) -> tuple[int, str]:
        """The head with its MAC, which together name the whole chain."""
        sequence, mac = self._end("audit_head")
        return sequence, mac.hex()

    @staticmethod
    def links(row: Sequence[Any]) -> tuple[str, str]:
        """The MAC of the row before, and its own."""
        return row[-1][:_MAC_BYTES].hex(), row[-1][_MAC_BYTES:].hex()

    @property
    def anchor(self) -> int:
        """The last sequence number that was pruned."""
        return self._end("audit_anchor")[0]

    def append(self, fields: Sequence[object]) -> None:
        head, previous = self._end("audit_head")
        row = (head + 1, *fields)
        mac = self._mac(row, previous)
        self._database.execute(
            f"INSERT OR REPLACE INTO audit VALUES ({'?, ' * len(row)}?)", *row, previous + mac
        )
        self._ledger.set("audit_head", (head + 1, mac.hex()))

    def step_back(self) -> None:
        """The next row takes the place of the newest."""
        link = self._database.value("SELECT link FROM audit WHERE sequence = ?", self.head)
        self._ledger.set("audit_head", (self.head - 1, link[:_MAC_BYTES].hex()))

    def is_authentic(self, row: Sequence[Any]) -> bool:
        return hmac.compare_digest(row[-1][_MAC_BYTES:], self._mac(row[:-1], row[-1][:_MAC_BYTES]))

    def has_had(self, row: Sequence[Any]) -> bool:
        """Whether a row of another chain is in this one too, or was pruned from it."""
        link = self._database.value("SELECT link FROM audit WHERE sequence = ?", row[0])
        return (row[0] <= self.anchor or link == row[-1]) and self.is_authentic(row)

    def rows(self, after: int, condition: str = "1", *parameters: object) -> Iterator[Any]:
        query = f"SELECT * FROM audit WHERE sequence > ? AND {condition} ORDER BY sequence LIMIT {_BATCH}"
        while batch := self._database.rows(query, after, *parameters):
            yield from batch
            after = batch[-1][0]

    def outruns_ledger(self) -> bool:
        """True if the ledger was put back to an older copy, and the trail was not."""
        return any(map(self.is_authentic, self.rows(self.head)))

    def verify(self) -> ChainReport:
        with self._database.lock:
            (start, previous), (head, head_mac) = self._end("audit_anchor"), self._end("audit_head")
            first, last = (
                self._database.value(f"SELECT {end}(sequence) FROM audit") for end in ("min", "max")
            )
        if first is not None and not start < first <= last <= head:
            return ChainReport(0, f"record {first if first <= start else last} does not belong to the trail")
        expected = start + 1
        for row in self.rows(start, "sequence <= ?", head):
            if row[0] != expected:
                break
            if not self.is_authentic(row) or row[-1][:_MAC_BYTES] != previous:
                return ChainReport(expected - start - 1, f"record {expected} was altered")
            expected, previous = expected + 1, row[-1][_MAC_BYTES:]
        if expected <= head:
            if expected <= self.anchor:  # pruned while it was being read
                return self.verify()
            return ChainReport(expected - start - 1, f"record {expected} is missing")
        return ChainReport(head - start, None if previous == head_mac else f"record {head} was altered")

    def prune(self, keep: int, older_than: float) -> bool:
        """Drop a batch of the oldest records: those past a count, or written by a running time in seconds.

        Returns True if the batch was full.
        """
        with self._database.transaction():
            last, surplus, full = None, self.head - keep, self.anchor + _BATCH
            for row in self.rows(self.anchor):
                if row[0] > surplus and row[2] > older_than:
                    break
                # An edited age must not get evidence pruned.
                last = row if self.is_authentic(row) else last
                if last and last[0] >= full:
                    break
            if last is None:
                return False
            self._database.execute("DELETE FROM audit WHERE sequence <= ?", last[0])
            self._ledger.set("audit_anchor", (last[0], last[-1][_MAC_BYTES:].hex()))
            self._database.scrub_after_commit()
            return self.anchor >= full

    def _end(self, name: str) -> tuple[int, bytes]:
        sequence, mac = self._ledger.get(name, _START)
        return sequence, bytes.fromhex(mac)

    def _mac(self, fields: Sequence[object], previous: bytes) -> bytes:
        return hmac.digest(self._key, previous + encode(fields), "sha256")[:_MAC_BYTES]
