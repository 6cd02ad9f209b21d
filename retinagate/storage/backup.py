"""A backup is a summary, the config, the store's secret and every row of a snapshot, under a passphrase."""

import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from pydantic import TypeAdapter

from retinagate.access.audit import Event, Kind
from retinagate.access.clock import iso
from retinagate.access.person import Person
from retinagate.storage import operators, schema
from retinagate.storage.database import Database
from retinagate.storage.errors import UnreadableFile
from retinagate.storage.passphrase import read_frames, write_frames
from retinagate.storage.sealing import encode, pack, unpack
from retinagate.storage.store import Store, drafting

_KIND = "backup"
_TABLES = tuple(table for table in schema.TABLES if table != "keys")  # the new box wraps the secret anew
_FRAME_BYTES = 2**20
_ROWS_AT_ONCE = 64


@dataclass(frozen=True)
class Summary:
    time: str
    device_id: str
    store_format: int
    people: int
    admits: list[str]  # the names of those who were neither disabled nor expired
    damaged: int
    lockdown: bool
    in_site: bool = False
    audit_problem: str | None = None


def write_backup(
    store: Store, file: BinaryIO, passphrase: str, device_id: str, config: str | None = None
) -> Summary:
    with store.snapshot() as snapshot:
        now = datetime.now(UTC)
        if damaged := snapshot.people.check():
            store.people.check()  # so that the status and the audit trail have it too
        summary = Summary(
            time=iso(now),
            device_id=device_id,
            # The first release would take the table of collected records for damage.
            store_format=max(snapshot.database.format, 2 if snapshot.collected.counts() else 1),
            people=len(snapshot.people),
            admits=[person.name for person in admitted(snapshot, now)],
            damaged=len(damaged),
            lockdown=snapshot.lockdown or snapshot.site_lockdown,
            in_site=bool(snapshot.ledger.get("site")),
            audit_problem=snapshot.audit_problem(),
        )
        write_frames(file, _KIND, passphrase, _frames(snapshot, summary, config))
    return summary


def admitted(store: Store, now: datetime) -> list[Person]:
    expired = set(store.people.expired(now))
    allowed = (each.person for each in store.people.records() if not each.disabled_here)
    return [each for each in allowed if each.enabled and each.id not in expired]


def _frames(snapshot: Store, summary: Summary, config: str | None) -> Iterator[bytes]:
    yield pack([encode(asdict(summary) | {"config": config}), snapshot.secret])
    for table in _TABLES:
        if table == "collected" and not snapshot.collected.counts():
            continue
        query = f"SELECT rowid, * FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT {_ROWS_AT_ONCE}"
        last, columns, blobs, size = -(2**63), [], [], 0
        while rows := snapshot.database.rows(query, last):
            last = rows[-1][0]
            for _, *plain, blob in rows:
                columns.append(plain)
                blobs.append(blob)
                size += len(blob) + 200  # about the plain columns of an audit row
            if size >= _FRAME_BYTES:
                yield pack([encode([table, columns]), *blobs])
                columns, blobs, size = [], [], 0
        yield pack([encode([table, columns]), *blobs])


class Backup:
    """Opened far enough to show its summary."""

    def __init__(self, file: BinaryIO, passphrase: str) -> None:
        self._frames = read_frames(file, _KIND, passphrase)
        try:
            fields, self._secret = unpack(next(self._frames))
            if json.loads(fields)["store_format"] > schema.FORMAT:
                raise UnreadableFile("this backup is from a newer version of retinagate; upgrade to read it")
            self.summary = TypeAdapter(Summary).validate_json(fields, strict=True)
            self.config: str | None = TypeAdapter(str | None).validate_python(
                json.loads(fields).get("config")
            )
        except (ValueError, TypeError, LookupError, StopIteration):
            raise UnreadableFile("the backup is damaged") from None

    def has_same_store(self, other: "Backup") -> bool:
        """A restore hands a store's secret on, and `init` makes a new one."""
        return self._secret == other._secret

    def is_of(self, store: Store) -> bool:
        return self._secret == store.secret

    def check(self) -> Summary:
        """Reads every row as a restore would. The scratch copy is given no key, so nothing opens it."""
        with (
            tempfile.TemporaryDirectory(prefix="retinagate-") as folder,
            closing(Database.create(Path(folder, "check.db"))) as database,
        ):
            self._fill(database)
            store = Store(database, self._secret)
            problem = store.audit_problem()
            return replace(self.summary, damaged=len(store.people.check()), audit_problem=problem)

    def restore(
        self, state_dir: Path, key: bytes, prepare: Callable[[Store], None], replaced: Store | None = None
    ) -> None:
        """The caller holds the folder. Whatever store is there stays until the new one is whole."""
        with drafting(state_dir) as database:
            self._fill(database)
            store = Store(database, self._secret)
            with store.transaction():
                store.offer_key(key)
                store.ledger.set("last_backup", self.summary.time)
                if replaced is not None:
                    store.audit.carry_over(replaced.audit)
                    store.collected.carry_over(replaced.collected)
                    operators.carry_over(store, replaced)
                store.audit.append(Event(Kind.RESTORED, detail=f"from {self.summary.time}"))
                prepare(store)
            if replaced is not None:
                replaced.close()  # its journal must be in its file before the two part

    def _fill(self, database: Database) -> None:
        try:
            with database.transaction():
                database.raise_format(self.summary.store_format)
                for frame in self._frames:
                    head, *blobs = unpack(frame)
                    table, rows = json.loads(head)
                    if table not in _TABLES:
                        raise ValueError(table)
                    for row, blob in zip(rows, blobs, strict=True):
                        database.execute(f"INSERT INTO {table} VALUES ({'?, ' * len(row)}?)", *row, blob)
        except (ValueError, TypeError, OverflowError):
            raise UnreadableFile("the backup is damaged") from None
