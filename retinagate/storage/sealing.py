"""Authenticated encryption and byte packing, as the store, its backups and the site use them."""

import hmac
import json
import os
from collections.abc import Iterable
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

KEY_BYTES = 32
NONCE_BYTES = 12
_LENGTH_BYTES = 4


class BrokenSeal(ValueError):
    pass


class Sealer:
    """AES-256-GCM. The context is authenticated too, which binds a value to its place."""

    def __init__(self, key: bytes) -> None:
        self._cipher = AESGCM(key)

    def seal(self, plain: bytes, context: str) -> bytes:
        # The nonce goes last: SQLite may leave the start of a deleted long value behind, never its end.
        return b"".join(self.seal_apart(plain, context))

    def open(self, sealed: bytes, context: str) -> bytes:
        return self.open_apart(sealed[:-NONCE_BYTES], sealed[-NONCE_BYTES:], context)

    def seal_apart(self, plain: bytes, context: str) -> tuple[bytes, bytes]:
        """Whoever keeps the nonce elsewhere can open this one version of the value, and no older one."""
        nonce = os.urandom(NONCE_BYTES)
        return self._cipher.encrypt(nonce, plain, context.encode()), nonce

    def open_apart(self, sealed: bytes, nonce: bytes, context: str) -> bytes:
        try:
            return self._cipher.decrypt(nonce, sealed, context.encode())
        except (InvalidTag, ValueError):
            raise BrokenSeal(context) from None


def derive(secret: bytes, purpose: str) -> bytes:
    return hmac.digest(secret, purpose.encode(), "sha256")


def encode(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":"), sort_keys=True).encode()


def pack(parts: Iterable[bytes]) -> bytes:
    return b"".join(piece for part in parts for piece in (len(part).to_bytes(_LENGTH_BYTES), part))


def unpack(packed: bytes) -> list[bytes]:
    parts, end = [], 0
    while end < len(packed):
        start = end + _LENGTH_BYTES
        end = start + int.from_bytes(packed[end:start])
        if end > len(packed):
            raise ValueError("a part runs past the end")
        parts.append(packed[start:end])
    return parts
