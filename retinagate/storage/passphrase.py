"""Files under a passphrase: backups and invitations.

After a header (kind, format, salt) come frames, each sealed with the header and its own number.
An empty frame ends the file, so one that was cut short, reordered or added to is refused.
"""

import hashlib
import os
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain, count
from typing import BinaryIO

from retinagate.errors import UsageError
from retinagate.storage.errors import UnreadableFile
from retinagate.storage.sealing import KEY_BYTES, BrokenSeal, Sealer

FORMAT = 1
MIN_PASSPHRASE_LENGTH = 8  # characters (NIST SP 800-63B)
MAX_FRAME_BYTES = 64 * 2**20

_SALT_BYTES = 16
_LENGTH_BYTES = 4


def check_passphrase(passphrase: str) -> None:
    if len(passphrase.strip()) < MIN_PASSPHRASE_LENGTH:
        raise UsageError(f"the passphrase is too short: use at least {MIN_PASSPHRASE_LENGTH} characters")


def secret_of(passphrase: str) -> bytes:
    """Keyboards differ in how they compose accents, and editors leave spaces at the ends of lines."""
    return unicodedata.normalize("NFKC", passphrase).strip().encode(errors="surrogatepass")


def write_frames(file: BinaryIO, kind: str, passphrase: str, frames: Iterable[bytes]) -> None:
    check_passphrase(passphrase)
    header = _magic(kind) + bytes([FORMAT]) + os.urandom(_SALT_BYTES)
    sealer = _sealer(passphrase, header)
    file.write(header)
    for number, frame in enumerate(chain(filter(None, frames), [b""])):
        sealed = sealer.seal(frame, f"frame {number}")
        if len(sealed) > MAX_FRAME_BYTES:
            raise UsageError(f"the {kind} would hold a part too large to be read again")
        file.writelines([len(sealed).to_bytes(_LENGTH_BYTES), sealed])
    file.flush()


def is_of_kind(file: BinaryIO, kind: str) -> bool:
    return file.read(len(_magic(kind))) == _magic(kind)


def read_frames(file: BinaryIO, kind: str, passphrase: str) -> Iterator[bytes]:
    """Only when the iteration ends is the file known to be whole."""
    if not is_of_kind(file, kind):
        raise UnreadableFile(f"this file is not a retinagate {kind}")
    version = file.read(1)
    if version > bytes([FORMAT]):
        raise UnreadableFile(f"this {kind} is from a newer version of retinagate; upgrade to read it")
    sealer = _sealer(passphrase, _magic(kind) + version + file.read(_SALT_BYTES))
    for number in count():
        length = int.from_bytes(file.read(_LENGTH_BYTES))
        if not 0 < length <= MAX_FRAME_BYTES or len(sealed := file.read(length)) < length:
            raise UnreadableFile(f"the {kind} is cut short or damaged")
        try:
            frame = sealer.open(sealed, f"frame {number}")
        except BrokenSeal:
            cause = "" if number else "the passphrase is wrong, or "
            raise UnreadableFile(f"{cause}the {kind} is damaged") from None
        if not frame:
            break
        yield frame
    if file.read(1):
        raise UnreadableFile(f"the {kind} is damaged: something follows its end")


def _magic(kind: str) -> bytes:
    return f"retinagate {kind}\n".encode()


def _sealer(passphrase: str, header: bytes) -> Sealer:
    secret = secret_of(passphrase)
    # 32 MB, which a running door can spare. The format fixes the cost, so that no file can choose it.
    return Sealer(hashlib.scrypt(secret, salt=header, n=2**15, r=8, p=3, maxmem=2**26, dklen=KEY_BYTES))
