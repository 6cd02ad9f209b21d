"""Sets a box up from a backup."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from retinagate.config import Config
from retinagate.daemon.setup import set_up
from retinagate.errors import RetinagateError, UsageError
from retinagate.site.administration import after_restore
from retinagate.storage.backup import Backup
from retinagate.storage.database import hold_folder
from retinagate.storage.errors import StoreBusy
from retinagate.storage.files import make_private_folder
from retinagate.storage.keys import create_key_file, key_source, read_key
from retinagate.storage.store import Store


def restore_box(config: Config, backup: Backup, agree: Callable[[str | None], None]) -> None:
    """`agree` is told what would be lost, and raises to call it off."""
    state_dir, key_file = config.state_dir, key_source(config.key_file)
    make_private_folder(state_dir)
    try:
        with hold_folder(state_dir), ExitStack() as undo:
            agree(_what_would_be_lost(state_dir, key_file))
            if not key_file.exists():
                create_key_file(key_file, owner_of=state_dir)
                undo.callback(key_file.unlink)  # it would pass for the key of the store that stays
            backup.restore(state_dir, read_key(key_file), after_restore)
            undo.pop_all()
    except StoreBusy:
        raise UsageError("The daemon is running. Stop it, then restore.") from None
    set_up(config)  # the spool, on a box that never ran `init`


def _what_would_be_lost(state_dir: Path, key_file: Path) -> str | None:
    """None for no store, or for one that is still as `init` made it."""
    if not Store.exists(state_dir):
        return None
    with suppress(RetinagateError), Store.open_held(state_dir, read_key(key_file)) as store:
        return None if store.is_unused else f"a store with {len(store.people)} people and its audit trail"
    return "a store that cannot be opened"
