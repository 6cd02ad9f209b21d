"""The key file, and the store's secret wrapped under it.

Data is sealed under keys derived from that secret, so a new key file changes one row and nothing else.
"""

import os
from contextlib import suppress
from pathlib import Path

from retinagate.storage.database import Database
from retinagate.storage.errors import WrongKey
from retinagate.storage.files import private_file
from retinagate.storage.sealing import KEY_BYTES, BrokenSeal, Sealer

CREDENTIAL = "key"

_CONTEXT = "store secret"


def new_key() -> bytes:
    return os.urandom(KEY_BYTES)


def key_text(key: bytes) -> bytes:
    return f"{key.hex()}\n".encode()


def create_key_file(path: Path, owner_of: Path | None = None) -> bytes:
    key = new_key()
    path.parent.mkdir(parents=True, exist_ok=True)
    with private_file(path, owner_of=owner_of) as file:
        file.write(key_text(key))
    return key


def key_source(configured: Path) -> Path:
    """A systemd credential takes the place of the key file."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    return Path(folder, CREDENTIAL) if folder and Path(folder, CREDENTIAL).exists() else configured


def read_key(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            key = bytes.fromhex(file.read(1024).decode("utf-8-sig"))
    except FileNotFoundError:
        raise WrongKey(
            f"the key file {path} is missing; put it back, or run `retinagate init` on a new box"
        ) from None
    except OSError as error:
        raise WrongKey(f"cannot read the key file {path}: {error.strerror}") from None
    except ValueError:
        key = b""
    if len(key) != KEY_BYTES:
        raise WrongKey(f"{path} is not a key file: it should hold {2 * KEY_BYTES} hexadecimal digits")
    return key


def wrap(secret: bytes, key: bytes) -> bytes:
    return Sealer(key).seal(secret, _CONTEXT)


def unwrap(database: Database, key: bytes) -> tuple[bytes, int]:
    """The secret, and the number of the wrapping that this key opens."""
    for number, sealed in database.rows("SELECT id, sealed FROM keys"):
        with suppress(BrokenSeal):
            return Sealer(key).open(sealed, _CONTEXT), number
    raise WrongKey(f"the key does not open {database.path}; use the store's own key, or restore a backup")
