"""Keyed digests of pictures and requests, so that none is honoured twice."""

import hmac

from retinagate.storage.database import Database

REMEMBERED = 500_000  # of attempts and requests; enrolment pictures are remembered for good


class Seen:
    def __init__(self, database: Database, key: bytes) -> None:
        self._database, self._key = database, key

    def __contains__(self, item: bytes) -> bool:
        return bool(self._database.rows("SELECT 1 FROM seen WHERE digest = ?", self._digest(item)))

    def add(self, item: bytes, *, permanent: bool = False) -> None:
        self._database.execute(
            "INSERT INTO seen (permanent, digest) VALUES (?, ?) "
            "ON CONFLICT DO UPDATE SET permanent = max(permanent, excluded.permanent)",
            permanent,
            self._digest(item),
        )

    def prune(self) -> None:
        self._database.execute(
            "DELETE FROM seen WHERE id <= (SELECT max(id) FROM seen) - ? AND NOT permanent", REMEMBERED
        )

    def _digest(self, item: bytes) -> bytes:
        return hmac.digest(self._key, item, "sha256")[:16]
