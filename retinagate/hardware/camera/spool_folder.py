"""The door deletes what it takes from a spool, so it takes only from a folder set aside for that."""

import stat
from pathlib import Path

from retinagate.errors import UsageError, failing_as

MARKER = ".retinagate-spool"


def prepare_spool(folder: Path) -> None:
    """Create the folder, or mark an empty one. One that is marked already is left as it is."""
    with failing_as(UsageError, f"Cannot prepare the spool {folder}"):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        _refuse_world_writable(folder)
        if (folder / MARKER).exists():
            return
        if any(folder.iterdir()):
            raise UsageError(
                f"The spool {folder} holds files, which the door would delete. Use an empty folder."
            )
        (folder / MARKER).touch(mode=0o600)


def check_spool(folder: Path) -> None:
    """Raises UsageError for a folder that is unsafe, and OSError for one that cannot be reached."""
    _refuse_world_writable(folder)
    if not (folder / MARKER).exists():
        raise UsageError(
            f"The folder {folder} is not marked as a spool. Name a new or empty one and run "
            "`retinagate init`; to read pictures without deleting them, use replay:."
        )


def _refuse_world_writable(folder: Path) -> None:
    if folder.stat().st_mode & stat.S_IWOTH:
        raise UsageError(
            f"The spool {folder} is world-writable, so anyone could present a picture: chmod o-w it."
        )
