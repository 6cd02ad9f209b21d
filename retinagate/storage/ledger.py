"""The store's sealed memory of what it last wrote.

The root holds the small state and the nonce of each document. Documents in turn hold the nonce of each
person's row. A row or document that was put back from an older copy therefore no longer opens.
"""

import json
from contextlib import suppress
from functools import partial
from typing import Any

from retinagate.storage.database import Database
from retinagate.storage.errors import DamagedStore
from retinagate.storage.sealing import BrokenSeal, Sealer, encode

_ROOT_COPIES = (1, 2)  # everything hangs on the root, so one damaged row must not lose it
_ROOT_BYTES = 4096  # at least a page, so that SQLite keeps its end apart and wipes it on overwriting


class Ledger:
    def __init__(self, database: Database, sealer: Sealer, *, new: bool = False) -> None:
        self._database, self._sealer = database, sealer
        self._cached_root: dict[str, Any] | None = {"generation": 0, "nonces": {}} if new else None
        self._generation = 0  # the highest that has been committed
        self._documents: dict[str, Any] = {}
        self._changed_documents: set[str] = set()
        self._changed = new
        database.before_commit = self._save
        database.on_rollback.append(self._forget_changes)

    def get(self, name: str, default: Any = None) -> Any:
        with self._database.lock:
            return self._root().get(name, default)

    def set(self, name: str, value: Any) -> None:
        with self._database.transaction():
            self._root()[name] = value
            self._changed = True

    def next(self, counter: str) -> int:
        with self._database.transaction():
            number: int = self.get(counter, 0) + 1
            self.set(counter, number)
            return number

    def document(self, name: str) -> Any:
        """None if it was never written. Raises BrokenSeal if it is not as it was written."""
        with self._database.lock:
            nonce = self._root()["nonces"].get(name)
            if nonce and name not in self._documents:
                sealed = self._database.value("SELECT sealed FROM documents WHERE name = ?", name)
                plain = self._sealer.open_apart(sealed or b"", bytes.fromhex(nonce), f"document {name}")
                self._documents[name] = json.loads(plain)
            return self._documents.get(name)

    def set_document(self, name: str, value: Any) -> None:
        with self._database.transaction():
            self._documents[name] = value
            self._changed_documents.add(name)
            self._changed = True

    def _root(self) -> dict[str, Any]:
        if self._cached_root is None:
            copies = []
            for (sealed,) in self._database.rows("SELECT sealed FROM root"):
                with suppress(BrokenSeal):
                    copies.append(json.loads(self._sealer.open(sealed, "root")))
            newest = max(copies, key=lambda root: root["generation"], default=None)
            if newest is None or newest["generation"] < self._generation:
                raise DamagedStore(f"{self._database.path} is damaged or was tampered with; restore a backup")
            self._cached_root, self._generation = newest, newest["generation"]
        return self._cached_root

    def _save(self) -> None:
        if not self._changed:
            return
        root = self._root()
        for name in self._changed_documents:
            sealed, nonce = self._sealer.seal_apart(encode(self._documents[name]), f"document {name}")
            self._database.execute("INSERT OR REPLACE INTO documents VALUES (?, ?)", name, sealed)
            root["nonces"][name] = nonce.hex()
        root["generation"] += 1
        self._database.after_commit(partial(self._committed, root["generation"]))
        plain = encode(root).ljust(_ROOT_BYTES)
        for copy in _ROOT_COPIES:
            self._database.execute(
                "INSERT OR REPLACE INTO root VALUES (?, ?)", copy, self._sealer.seal(plain, "root")
            )
        self._changed_documents.clear()
        self._changed = False

    def _committed(self, generation: int) -> None:
        self._generation = max(self._generation, generation)

    def _forget_changes(self) -> None:
        self._cached_root = None
        self._documents.clear()
        self._changed_documents.clear()
        self._changed = False
