"""One SQLite connection for all threads: durable transactions, clear errors, and real deletion."""

import fcntl
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from retinagate.erasure import erase, overwrite
from retinagate.errors import UsageError
from retinagate.storage import schema
from retinagate.storage.errors import DamagedStore, StoreBusy, StoreError, StoreUnwritable
from retinagate.storage.files import private_file

_BUSY_TIMEOUT = 1000  # ms; only a foreign tool can make the store's owner wait
_DISK_TROUBLE = ("FULL", "IOERR", "READONLY", "CANTOPEN", "BUSY", "LOCKED", "PERM", "NOMEM", "PROTOCOL")
_PRAGMAS = (
    "synchronous = FULL",  # a revocation must survive a power cut
    "secure_delete = ON",
    "temp_store = MEMORY",
    "journal_size_limit = -1",  # SQLite would free the log's blocks as they are; `scrub` shortens it
)
_LONGEST_LOG = 8 * 2**20  # bytes
_LOG_HEADER = 32  # bytes


@contextmanager
def hold_folder(state_dir: Path) -> Iterator[None]:
    """The kernel drops this lock when its process dies, so none is ever stale."""
    try:
        folder = os.open(state_dir, os.O_RDONLY | os.O_DIRECTORY)
    except FileNotFoundError:
        raise UsageError(f"there is no store in {state_dir}; run `retinagate init`") from None
    except OSError as error:
        raise UsageError(f"cannot open {state_dir}: {error.strerror}") from None
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StoreBusy(f"another retinagate process is using the store in {state_dir}") from None
        yield
    finally:
        os.close(folder)


def remove_database(path: Path, *, journal_only: bool = False) -> None:
    for suffix in ("-wal", "-shm", "-journal") if journal_only else ("-wal", "-shm", "-journal", ""):
        erase(path.with_name(path.name + suffix))


class Database:
    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self.path = path
        self._log = path.with_name(f"{path.name}-wal")
        self.lock = threading.RLock()
        self.before_commit: list[Callable[[], None]] = []
        self.on_end: list[Callable[[bool], None]] = []  # told, under the lock, whether it was committed
        self._read_only = read_only
        self._connection: sqlite3.Connection | None = None
        self._after_commit: list[Callable[[], object]] | None = None  # None outside a transaction
        self._scrub_due = not read_only  # a crash may have come between a deletion and its scrub
        self._stuck_read_only = False  # a connection made while the disk was read-only stays so
        self._closed = False

    @classmethod
    def create(cls, path: Path) -> Self:
        remove_database(path)
        with private_file(path, owner_of=path.parent):
            pass  # SQLite gives its other files the mode and owner of this one
        database = cls(path)
        database.rows("PRAGMA journal_mode = MEMORY")  # a journal file would leave rows in freed blocks
        with database.transaction():
            for statement in schema.STATEMENTS:
                database.execute(statement)
        return database

    @property
    def format(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def raise_format(self, least: int) -> None:
        """In a transaction, with whatever an older version would misread."""
        if least > schema.FIRST_FORMAT and least > self.format:
            self.execute(f"PRAGMA user_version = {least:d}")

    def check_format(self) -> None:
        if self.value("PRAGMA application_id") != schema.APPLICATION_ID:
            raise DamagedStore(f"{self.path} is not a retinagate store; restore a backup")
        if not schema.FIRST_FORMAT <= (found := self.format) <= schema.FORMAT:
            raise StoreError(
                f"{self.path} has format {found}, from a newer version of retinagate; "
                f"this one reads format {schema.FORMAT}. Upgrade retinagate"
            )

    def add_what_is_new(self) -> None:
        with self.transaction():
            for statement in schema.ADDITIONS:
                self.execute(statement)

    def rows(self, statement: str, *parameters: object) -> list[Any]:
        with self.lock:
            try:
                return self._connect().execute(statement, parameters).fetchall()
            except sqlite3.Error as error:
                raise self._explain(error) from None

    def value(self, statement: str, *parameters: object) -> Any:
        rows = self.rows(statement, *parameters)
        return rows[0][0] if rows else None

    def execute(self, statement: str, *parameters: object) -> None:
        assert self._after_commit is not None, "writes belong in a transaction"
        if not self._connect().in_transaction:  # SQLite gave it up after an error that a caller survived
            raise StoreUnwritable(f"cannot write to {self.path}. Check that its disk has space")
        self.rows(statement, *parameters)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """On disk when the outermost one ends, or not at all."""
        with self.lock:
            if self._after_commit is not None:
                yield
                return
            if self._read_only:
                raise StoreUnwritable("a snapshot cannot be changed")
            callbacks = self._after_commit = []
            committed = False
            try:
                self.rows("BEGIN IMMEDIATE")
                yield
                for save in self.before_commit:
                    save()
                self.rows("COMMIT")
                committed = True
            finally:
                self._after_commit = None
                if not committed:
                    self._roll_back()
                for settle in self.on_end:
                    settle(committed)
            self.scrub()
        for callback in callbacks:  # outside the lock, as they take locks of their own
            callback()

    def after_commit(self, callback: Callable[[], object]) -> None:
        assert self._after_commit is not None
        self._after_commit.append(callback)

    def scrub_after_commit(self) -> None:
        self._scrub_due = True

    def scrub(self) -> None:
        """Empty the write-ahead log, where deleted bytes linger. A running backup defers this to its end."""
        with self.lock, suppress(StoreError, OSError):
            if not self._read_only and (self._scrub_due or self._log.stat().st_size > _LONGEST_LOG):
                self.rows("PRAGMA busy_timeout = 0")
                try:
                    self._scrub_due = not self._wipe_log()
                finally:
                    self.rows(f"PRAGMA busy_timeout = {_BUSY_TIMEOUT}")

    def close(self) -> None:
        with self.lock:
            self._disconnect()
            self._closed = True

    def _wipe_log(self) -> bool:
        """False while a reader still needs it."""
        if self.value("PRAGMA wal_checkpoint(RESTART)"):
            return False
        with suppress(FileNotFoundError), self._log.open("r+b") as log:
            if size := os.fstat(log.fileno()).st_size:
                # The header first: after a power cut, half a log would be replayed over newer pages.
                overwrite(log, _LOG_HEADER)
                overwrite(log, size)
        return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")

    def _connect(self) -> sqlite3.Connection:
        if self._closed:
            raise StoreError("the store is closed")
        if self._connection is None:
            connection = sqlite3.connect(
                f"{self.path.absolute().as_uri()}?mode={'ro' if self._read_only else 'rw'}",
                uri=True,
                timeout=_BUSY_TIMEOUT / 1000,
                isolation_level=None,
                check_same_thread=False,
            )
            for pragma in _PRAGMAS:
                connection.execute(f"PRAGMA {pragma}")
            self._connection = connection
        return self._connection

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._scrub_due = True  # SQLite deletes the log, whose rows may be anyone's who is removed later
            self.scrub()
            self._connection.close()
            self._connection = None

    def _roll_back(self) -> None:
        with suppress(StoreError):  # SQLite has often done it already
            self.rows("ROLLBACK")
        if self._stuck_read_only:
            self._stuck_read_only = False
            self._disconnect()

    def _explain(self, error: sqlite3.Error) -> StoreError:
        code = getattr(error, "sqlite_errorname", "")
        self._stuck_read_only |= code.startswith("SQLITE_READONLY")
        if code.startswith(tuple(f"SQLITE_{cause}" for cause in _DISK_TROUBLE)):
            return StoreUnwritable(
                f"cannot use {self.path}: {error}. Check that its disk has space and can be written"
            )
        return DamagedStore(f"{self.path} is damaged ({error}); restore a backup")
