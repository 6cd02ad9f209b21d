"""Sets a box up from a backup."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from retinagate.config.schema import Config
from retinagate.daemon.setup import set_up
from retinagate.errors import RetinagateError, UsageError
from retinagate.site.administration import after_restore
from retinagate.site.revocations import Revocations
from retinagate.storage.backup import Backup
from retinagate.storage.database import hold_folder
from retinagate.storage.errors import StoreBusy
from retinagate.storage.files import make_private_folder
from retinagate.storage.keys import create_key_file, key_source, read_key
from retinagate.storage.store import Store


@dataclass(frozen=True)
class Replaced:
    """The store that a restore would erase."""

    description: str
    lockdown: bool | None  # None if it cannot be read
    revocations: Revocations | None = None  # likewise


def restore_box(config: Config, backup: Backup, agree: Callable[[Replaced | None], None]) -> None:
    """`agree` is told what would be lost, and raises to call it off. A lockdown is never lifted."""

    def prepare(store: Store) -> None:
        after_restore(store, replaced.revocations if replaced else None)
        if replaced and replaced.lockdown and not store.lockdown:
            store.set_lockdown(True, "restore")

    state_dir, key_file = config.state_dir, key_source(config.key_file)
    make_private_folder(state_dir)
    try:
        with hold_folder(state_dir), ExitStack() as undo:
            replaced = _what_would_be_lost(state_dir, key_file)
            agree(replaced)
            if not key_file.exists():
                create_key_file(key_file, owner_of=state_dir)
                undo.callback(key_file.unlink)  # it would pass for the key of the store that stays
            backup.restore(state_dir, read_key(key_file), prepare)
            undo.pop_all()
    except StoreBusy:
        raise UsageError("The daemon is running. Stop it, then restore.") from None
    set_up(config)  # the spool, on a box that never ran `init`


def _what_would_be_lost(state_dir: Path, key_file: Path) -> Replaced | None:
    """None for no store, or for one that is still as `init` made it."""
    if not Store.exists(state_dir):
        return None
    with suppress(RetinagateError), Store.open(state_dir, read_key(key_file), held=True) as store:
        description = f"a store (people: {len(store.people)}) and its audit trail"
        revocations = Revocations.of(store)
        unused = store.is_unused and not revocations.disabled
        return None if unused else Replaced(description, store.lockdown, revocations)
    return Replaced("a store that cannot be opened", None)
