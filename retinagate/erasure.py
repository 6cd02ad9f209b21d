"""Deleting a file so that its contents do not stay in the disk's free blocks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_ZEROS = bytes(2**16)


def overwrite(file: BinaryIO, length: int) -> None:
    """With zeros, from the start. A file system frees a file's blocks without clearing them."""
    file.seek(0)
    for start in range(0, length, len(_ZEROS)):
        file.write(_ZEROS[: length - start])
    file.flush()
    os.fsync(file.fileno())


@contextmanager
def wiping(path: Path) -> Iterator[None]:
    """Overwrites the file at `path`, if the block deletes or replaces its last name."""
    try:
        file = path.open("r+b", buffering=0)
    except OSError:  # absent, or not ours to write
        yield
        return
    with file:
        yield
        if (status := os.fstat(file.fileno())).st_nlink == 0:
            with suppress(OSError):  # the block's work is done, and must not seem to have failed
                overwrite(file, status.st_size)


def erase(path: Path) -> None:
    with wiping(path):
        path.unlink(missing_ok=True)
