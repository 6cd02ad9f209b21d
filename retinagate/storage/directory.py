"""Who is enrolled, and which rows are theirs: the part of the ledger that is about people."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from retinagate.access.person import name_key, number_key
from retinagate.storage.database import Database
from retinagate.storage.ledger import Ledger

# A page for each first byte of an id, so that one change rewrites a 256th of the directory.
_PAGES = tuple(f"{byte:02x}" for byte in range(256))
_FORMAT_1_FIELDS = 10

Key = tuple[str, str]  # what a person is looked up by: name, number, badge or account, and its value


class Entry(NamedTuple):
    """Repeats those fields of a person that are looked up across everyone."""

    nonce: str  # opens the person's row
    templates: list[int]
    name: str
    account: str | None
    valid_until: str | None
    version: int
    enabled: bool
    disabled_here: bool
    awaiting_update: bool
    first_version: int = 0  # the oldest that this store has held, if it is not `version`
    number: str | None = None
    badges: Sequence[str] = ()
    groups: Sequence[str] = ()

    @property
    def label(self) -> str:
        return f"{self.name} ({self.number})" if self.number else self.name

    @property
    def keys(self) -> set[Key]:
        keys = {("name", name_key(self.name)), *(("badge", each) for each in self.badges)}
        keys |= {("number", number_key(self.number))} if self.number else set()
        return keys | ({("account", self.account)} if self.account else set())

    @property
    def stored(self) -> Sequence[object]:
        """Without the fields of format 2, if it has none."""
        return self if any(self[_FORMAT_1_FIELDS:]) else self[:_FORMAT_1_FIELDS]

    @property
    def known_since(self) -> int:
        """If the first release counted this far and lacks the person, it has removed them."""
        return self.first_version or self.version

    @property
    def is_disabled(self) -> bool:
        return not self.enabled or self.disabled_here

    def shared_with(self, other: "Entry") -> str | None:
        """What the two have in common that only one person may have."""
        shared = {kind for kind, _ in self.keys & other.keys}
        if self.number and other.number:
            shared.discard("name")
        if any(
            a.number and number_key(a.number) == number_key(b.name) for a, b in ((self, other), (other, self))
        ):
            shared.add("number")
        return next((kind for kind in ("number", "name", "account", "badge") if kind in shared), None)

    def has_expired(self, now: datetime) -> bool:
        return self.valid_until is not None and datetime.fromisoformat(self.valid_until) <= now


class Directory:
    def __init__(self, database: Database, ledger: Ledger) -> None:
        self._database, self._ledger = database, ledger
        self._index: defaultdict[Key, set[str]] | None = None
        self._changed = False
        database.on_end.append(self._settle)

    def get(self, person_id: str) -> Entry | None:
        with self._database.lock:
            fields = self._page(person_id[:2]).get(person_id)
        return Entry(*fields) if fields else None

    def ids_with(self, *keys: Key) -> list[str]:
        with self._database.lock:
            if self._index is None:
                self._index = defaultdict(set)
                for person_id, entry in self:
                    for key in entry.keys:
                        self._index[key].add(person_id)
            return sorted({each for key in keys for each in self._index.get(key, ())})

    def put(self, person_id: str, entry: Entry | None) -> None:
        with self._database.transaction():
            old, page = self.get(person_id), self._page(person_id[:2])
            page.pop(person_id, None)
            if entry:
                page[person_id] = entry.stored
            self._ledger.set_document(f"people {person_id[:2]}", page)
            self._changed = True
            if self._index is not None:
                for key in old.keys if old else ():
                    self._index[key].discard(person_id)
                    if not self._index[key]:
                        del self._index[key]
                for key in entry.keys if entry else ():
                    self._index[key].add(person_id)

    def __iter__(self) -> Iterator[tuple[str, Entry]]:
        for prefix in _PAGES:
            with self._database.lock:
                entries = [(person_id, Entry(*fields)) for person_id, fields in self._page(prefix).items()]
            yield from entries

    def __len__(self) -> int:
        return sum(len(self._page(prefix)) for prefix in _PAGES)

    def _page(self, prefix: str) -> dict[str, Any]:
        """The rows of a damaged page are unaccounted for, and so are reported as damaged."""
        return self._ledger.document(f"people {prefix}") or {}

    def _settle(self, committed: bool) -> None:
        if self._changed and not committed:
            self._index = None
        self._changed = False
