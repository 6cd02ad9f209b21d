"""The store: everything that a box keeps, in one encrypted SQLite file that one process holds."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from retinagate.access.audit import Event, Kind
from retinagate.access.clock import Now, iso
from retinagate.config.schema import RetentionConfig
from retinagate.erasure import wiping
from retinagate.errors import UsageError
from retinagate.storage import keys
from retinagate.storage.audit import AuditTrail
from retinagate.storage.collected import CollectedTrails
from retinagate.storage.database import Database, hold_folder, remove_database
from retinagate.storage.directory import Directory
from retinagate.storage.errors import DamagedStore, StoreError, StoreUnwritable
from retinagate.storage.files import make_private_folder, move_into_place
from retinagate.storage.health import StoreHealth
from retinagate.storage.ledger import Ledger
from retinagate.storage.people import People
from retinagate.storage.sealing import Sealer, derive
from retinagate.storage.seen import Seen

FILE_NAME = "store.db"
DRAFT_NAME = "store.db.part"

DAY = 86_400  # seconds
_LONGEST_STEP = 3600.0  # seconds between two rounds of upkeep that count as time run
_ERASED_AT_ONCE = 5  # people in one round of upkeep; each takes several writes to the disk


class Store:
    def __init__(self, database: Database, secret: bytes, *, new: bool = False) -> None:
        self.database, self.secret = database, secret
        sealer = Sealer(derive(secret, "data"))
        self.ledger = Ledger(database, sealer, new=new)
        directory = Directory(database, self.ledger)
        self._seen = Seen(database, derive(secret, "seen"))
        self.audit = AuditTrail(database, self.ledger, directory, derive(secret, "audit"))
        self.people = People(database, self.ledger, directory, sealer, self.audit, self._seen)
        self.health = StoreHealth(self.ledger, self.audit)
        self.collected = CollectedTrails(database, self.ledger, derive(secret, "collected"))
        self.on_site_lockdown: list[Callable[[], object]] = []
        self._maintained: float | None = None
        self._resources = ExitStack()

    @staticmethod
    def exists(state_dir: Path) -> bool:
        return (state_dir / FILE_NAME).exists()

    @classmethod
    def create(cls, state_dir: Path, key: bytes) -> Self:
        make_private_folder(state_dir)
        with hold_folder(state_dir):
            if cls.exists(state_dir):
                raise UsageError(f"{state_dir} holds a store already, which is never overwritten")
            with drafting(state_dir) as database:
                cls(database, keys.new_key(), new=True).offer_key(key)
        return cls.open(state_dir, key)

    @classmethod
    def open(cls, state_dir: Path, key: bytes, *, held: bool = False) -> Self:
        """`held` is for a caller that holds the folder itself."""
        with ExitStack() as resources:
            if not held:
                resources.enter_context(hold_folder(state_dir))
            if not cls.exists(state_dir):
                raise UsageError(f"there is no store in {state_dir}; run `retinagate init`")
            database = resources.enter_context(closing(Database(state_dir / FILE_NAME)))
            database.check_format()
            store = cls(database, keys.unwrap(database, key)[0])
            if store.audit.chain.outruns_ledger():
                raise DamagedStore(f"{database.path} was partly put back to an older copy; restore a backup")
            with suppress(StoreUnwritable, OSError):  # left for the next start
                remove_database(state_dir / DRAFT_NAME)
                store.confirm_key(key)
                database.add_what_is_new()
            database.scrub()
            store._resources = resources.pop_all()
            return store

    def close(self) -> None:
        with suppress(StoreError):
            self.audit.flush(everything=True)
        self.database.close()
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def transaction(self) -> AbstractContextManager[None]:
        return self.database.transaction()

    @contextmanager
    def snapshot(self) -> Iterator["Store"]:
        """The store as it is now, to read at leisure while this one goes on changing."""
        try:
            with closing(Database(self.database.path, read_only=True)) as database:
                database.rows("BEGIN")
                yield Store(database, self.secret)
        finally:
            self.database.scrub()

    @property
    def is_unused(self) -> bool:
        """Nothing would be lost with it: it never had a person or operator, and has no site or lockdown."""
        changed = self.people.revision or self.ledger.get("version") or self.ledger.document("holds")
        changed = changed or self.ledger.document("operators") is not None
        return not (changed or self.ledger.get("site") or self.lockdown or len(self.people))

    @property
    def running_time(self) -> float:
        """Seconds for which a daemon has run on this store, to the minute."""
        return float(self.ledger.get("running_time", 0))

    def record(self, event: Event, pictures: Iterable[bytes] = ()) -> None:
        if not (pictures := list(pictures)):
            self.audit.append(event)
            return
        with self.transaction():
            self.audit.append(event)
            for picture in pictures:
                self._seen.add(picture)

    def audit_problem(self) -> str | None:
        """The first that is found in the box's own trail, or in its copies of its doors'."""
        collected = (self.collected.verify(door).problem for door in self.collected.counts())
        return self.audit.verify().problem or next(filter(None, collected), None)

    def has_seen(self, picture: bytes) -> bool:
        return picture in self._seen

    def first_use(self, request_id: str) -> bool:
        item = b"request " + request_id.encode(errors="surrogatepass")
        with self.transaction():
            known = item in self._seen
            self._seen.add(item)
        return not known

    @property
    def lockdown(self) -> bool:
        return bool(self.ledger.get("lockdown"))

    def set_lockdown(self, on: bool, actor: str | None = None, at: datetime | None = None) -> None:
        with self.transaction():
            self.ledger.set("lockdown", on)
            self.audit.append(Event(Kind.LOCKDOWN, reason="on" if on else "off", actor=actor), at)

    @property
    def site_lockdown(self) -> bool:
        """Apart from the box's own, so that lifting one never lifts the other."""
        return bool(self.ledger.get("site_lockdown"))

    def set_site_lockdown(self, on: bool, actor: str | None) -> None:
        with self.transaction():
            if on != self.site_lockdown:
                self.ledger.set("site_lockdown", on)
                self.database.raise_format(2)  # the first release would admit people
                self.audit.append(
                    Event(Kind.LOCKDOWN, reason="on" if on else "off", actor=actor, detail="site")
                )
                for callback in self.on_site_lockdown if on else ():
                    self.database.after_commit(callback)

    @property
    def failures(self) -> int:
        return int(self.ledger.get("failures", 0))

    def set_failures(self, count: int) -> None:
        if count != self.failures:
            self.ledger.set("failures", count)

    @property
    def last_backup(self) -> datetime | None:
        made = self.ledger.get("last_backup")
        return datetime.fromisoformat(made) if made else None

    def note_backup(self, actor: str | None = None) -> None:
        with self.transaction():
            self.ledger.set("last_backup", iso(datetime.now(UTC)))
            self.audit.append(Event(Kind.BACKUP, actor=actor))

    def offer_key(self, key: bytes) -> None:
        """The first half of a rotation: from now on both keys open the store."""
        with self.transaction():
            self.database.execute("INSERT INTO keys (sealed) VALUES (?)", keys.wrap(self.secret, key))

    def confirm_key(self, key: bytes, actor: str | None = None) -> None:
        """The second half: the installed key has opened the store, so the old one no longer may."""
        number = keys.unwrap(self.database, key)[1]
        if self.database.rows("SELECT 1 FROM keys WHERE id < ?", number):
            with self.transaction():
                self.database.execute("DELETE FROM keys WHERE id < ?", number)
                self.database.scrub_after_commit()
                self.audit.append(Event(Kind.KEY_ROTATED, actor=actor))

    def maintain(self, now: Now, retention: RetentionConfig) -> bool:
        """About once a minute. Each call erases only a little, and returns True if more is due.

        Retention counts running time, so no setting of the clock advances it.
        """
        step = 0.0 if self._maintained is None else min(now.monotonic - self._maintained, _LONGEST_STEP)
        self._maintained = now.monotonic
        with self.transaction():
            running_time = self.running_time + max(step, 0.0)
            self.ledger.set("running_time", running_time)
            self.audit.flush(everything=False)
            self._seen.prune()
            # Forwards, so that a clock set back shows at an idle door too. Backwards, since a clock that
            # was once ahead must not discredit the right one for ever.
            if now.trusted:
                self.ledger.set("latest_time", iso(now.wall))
        limits = retention.audit_records, running_time - retention.audit_days * DAY
        more = self.audit.chain.prune(*limits) | self.collected.prune(*limits)
        if now.trusted and self.people.is_writer:
            more |= self._erase_long_expired(now.wall, running_time, retention.expired_days * DAY)
        return more

    def _erase_long_expired(self, now: datetime, running_time: float, limit: float) -> bool:
        """Note when each person is first seen expired, and erase those who stay so for `limit` seconds."""
        noted = self.ledger.document("expired") or {}  # if it is damaged, the count starts again
        expired = {each: noted.get(each, running_time) for each in self.people.expired(now)}
        due = [each for each, since in expired.items() if running_time - since >= limit]
        for person_id in due[:_ERASED_AT_ONCE]:
            del expired[person_id]
            with self.transaction():
                if (entry := self.people.entry(person_id)) and entry.has_expired(now):
                    self.people.remove(person_id, "retention")
        if expired != noted:
            self.ledger.set_document("expired", expired)
        return len(due) > _ERASED_AT_ONCE


@contextmanager
def drafting(state_dir: Path) -> Iterator[Database]:
    """A new database, which takes the place of the folder's store only once it is whole."""
    try:
        with closing(Database.create(state_dir / DRAFT_NAME)) as database:
            yield database
            database.rows("PRAGMA journal_mode = WAL")  # last, or a restore would write each page twice
        remove_database(state_dir / FILE_NAME, journal_only=True)  # SQLite would replay it into the new file
        with wiping(state_dir / FILE_NAME):
            move_into_place(state_dir / DRAFT_NAME, state_dir / FILE_NAME)
    finally:
        remove_database(state_dir / DRAFT_NAME)
