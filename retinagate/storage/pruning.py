"""Which backups in a folder may go."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from retinagate.erasure import erase
from retinagate.storage.backup import Backup
from retinagate.storage.errors import UnreadableFile


def backup_name(device_id: str, time: datetime) -> str:
    return f"{device_id}-{time:%Y%m%dT%H%M%SZ}.backup"


def keep_newest(written: Path, passphrase: str, keep: int) -> None:
    """The one just written stays, even if a wrong clock gave it the oldest name."""
    for path in sorted(_others_of_its_store(written, passphrase), reverse=True)[keep - 1 :]:
        erase(path)


def _others_of_its_store(written: Path, passphrase: str) -> Iterator[Path]:
    """A name proves nothing: a box that was set up anew has the old one, and none of its people."""
    with written.open("rb") as file:
        newest = Backup(file, passphrase)
    named_alike = re.compile(rf"{re.escape(newest.summary.device_id)}-\d{{8}}T\d{{6}}Z\.backup")
    for path in written.parent.iterdir():
        if path != written and named_alike.fullmatch(path.name):
            with suppress(UnreadableFile, OSError), path.open("rb") as file:
                if Backup(file, passphrase).has_same_store(newest):
                    yield path
