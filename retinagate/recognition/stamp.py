"""A stored template's date. It lies in bits that every reader of format 1 ignores and keeps.

So it travels through stores, backups and sites of any version. This module loads no imaging library.
"""

import zlib
from datetime import UTC, datetime

_HEADER = 44  # bytes before the deflated pixels
_BITS = 48  # of milliseconds since 1970, one in each of the first pixels, the lowest first
_SPARE = 7  # the bit of a pixel


def stamped(template: bytes, moment: datetime) -> bytes:
    pixels, milliseconds = bytearray(zlib.decompress(template[_HEADER:])), int(moment.timestamp() * 1000)
    for place in range(_BITS):
        pixels[place] = pixels[place] & ~(1 << _SPARE) | (milliseconds >> place & 1) << _SPARE
    deflate = zlib.compressobj(strategy=zlib.Z_RLE)
    return template[:_HEADER] + deflate.compress(pixels) + deflate.flush()


def date_of(template: bytes) -> datetime | None:
    """None for a template of version 0.1, or a damaged one."""
    try:
        pixels = zlib.decompressobj().decompress(template[_HEADER:], _BITS)
        milliseconds = sum((pixel >> _SPARE) << place for place, pixel in enumerate(pixels))
        return datetime.fromtimestamp(milliseconds / 1000, UTC) if milliseconds else None
    except (zlib.error, ValueError):
        return None
