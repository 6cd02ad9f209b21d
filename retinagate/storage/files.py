"""Private files that appear whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from retinagate.errors import UsageError, failing_as
from retinagate.storage.errors import StoreUnwritable


@contextmanager
def private_file(path: Path, *, owner_of: Path | None = None, replace: bool = False) -> Iterator[BinaryIO]:
    if not replace and os.path.lexists(path):
        raise UsageError(f"{path} exists already, and is never overwritten")
    if not path.parent.is_dir():
        raise UsageError(f"the folder {path.parent} does not exist")
    with failing_as(StoreUnwritable, f"cannot write {path}"):
        descriptor, name = tempfile.mkstemp(prefix=".retinagate-", suffix=".part", dir=path.parent)
        draft = Path(name)
        try:
            with os.fdopen(descriptor, "wb") as file:
                if owner_of is not None and os.geteuid() == 0:  # what root makes is the daemon's user's
                    owner = owner_of.stat()
                    os.fchown(descriptor, owner.st_uid, owner.st_gid)
                yield file
                file.flush()
                os.fsync(descriptor)
            move_into_place(draft, path)
        finally:
            draft.unlink(missing_ok=True)


def open_for_reading(path: Path) -> BinaryIO:
    with failing_as(UsageError, f"cannot read {path}"):
        return path.open("rb")


@contextmanager
def writing_to(passed: BinaryIO, what: str) -> Iterator[BinaryIO]:
    """Write to a file that a command opened and passed on."""
    with (
        failing_as(StoreUnwritable, f"cannot write the {what}"),
        os.fdopen(passed.fileno(), "wb", closefd=False) as file,
    ):
        yield file


def make_private_folder(path: Path) -> None:
    with failing_as(UsageError, f"cannot create {path}"):
        path.mkdir(mode=0o700, parents=True, exist_ok=True)


def move_into_place(draft: Path, path: Path) -> None:
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
