"""Encrypted anti-rollback metadata: what the store last wrote.

The root holds the small state and the nonce of each document. Documents in turn hold the nonce of each
person's row. A row or document that was put back from an older copy therefore no longer opens.
"""

import json
from contextlib import suppress
from typing import Any

from retinagate.storage.database import Database
from retinagate.storage.errors import DamagedStore
from retinagate.storage.sealing import BrokenSeal, Sealer, encode

_ROOT_COPIES = (1, 2)  # everything hangs on the root, so one damaged row must not lose it
_ROOT_BYTES = 4096  # at least a page, so that SQLite keeps its end apart and wipes it on overwriting


class Ledger:
    def __init__(self, database: Database, sealer: Sealer, *, new: bool = False) -> None:
        self._database, self._sealer = database, sealer
        self._root: dict[str, Any] = {"generation": 0, "nonces": {}} if new else self._newest_root()
        self._committed = self._written = encode(self._root)
        self._documents: dict[str, Any] = {}
        self._changed_documents: set[str] = set()
        self._changed = new
        database.before_commit.append(self._save)
        database.on_end.append(self._settle)

    def get(self, name: str, default: Any = None) -> Any:
        with self._database.lock:
            return self._root.get(name, default)

    def set(self, name: str, value: Any) -> None:
        with self._database.transaction():
            self._root[name] = value
            self._changed = True

    def next(self, counter: str) -> int:
        with self._database.transaction():
            number: int = self.get(counter, 0) + 1
            self.set(counter, number)
            return number

    def document(self, name: str) -> Any:
        """None if it was never written, or is not as it was written."""
        with self._database.lock, suppress(BrokenSeal):
            nonce = self._root["nonces"].get(name)
            if nonce and name not in self._documents:
                sealed = self._database.value("SELECT sealed FROM documents WHERE name = ?", name)
                plain = self._sealer.open_apart(sealed or b"", bytes.fromhex(nonce), f"document {name}")
                self._documents[name] = json.loads(plain)
            return self._documents.get(name)
        return None

    def set_document(self, name: str, value: Any) -> None:
        with self._database.transaction():
            self._documents[name] = value
            self._changed_documents.add(name)
            self._changed = True

    def _newest_root(self) -> dict[str, Any]:
        copies: list[dict[str, Any]] = []
        for (sealed,) in self._database.rows("SELECT sealed FROM root"):
            with suppress(BrokenSeal):
                copies.append(json.loads(self._sealer.open(sealed, "root")))
        if not copies:
            raise DamagedStore(f"{self._database.path} is damaged or was tampered with; restore a backup")
        return max(copies, key=lambda root: root["generation"])

    def _save(self) -> None:
        if not self._changed:
            return
        for name in self._changed_documents:
            sealed, nonce = self._sealer.seal_apart(encode(self._documents[name]), f"document {name}")
            self._database.execute("INSERT OR REPLACE INTO documents VALUES (?, ?)", name, sealed)
            self._root["nonces"][name] = nonce.hex()
        self._root["generation"] += 1
        self._written = encode(self._root).ljust(_ROOT_BYTES)
        for copy in _ROOT_COPIES:
            sealed = self._sealer.seal(self._written, "root")
            self._database.execute("INSERT OR REPLACE INTO root VALUES (?, ?)", copy, sealed)

    def _settle(self, committed: bool) -> None:
        if committed:
            self._committed = self._written
        elif self._changed:
            self._root, self._written = json.loads(self._committed), self._committed
            for name in self._changed_documents:
                del self._documents[name]
        self._changed_documents.clear()
        self._changed = False
