"""Sets a box up from a backup."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from retinagate.access.clock import Now
from retinagate.access.decision import Reason
from retinagate.access.person import Person
from retinagate.access.policy import DoorState, Visit, refusal
from retinagate.config.loading import load_config, parse_config
from retinagate.config.schema import Config
from retinagate.daemon.setup import set_up
from retinagate.errors import RetinagateError, UsageError
from retinagate.site.follower.lists import HeldLists
from retinagate.site.replica import disabled_here
from retinagate.site.state import DoorRole, StationRole, load_role
from retinagate.site.station.restoring import after_restore
from retinagate.storage.backup import Backup, admitted
from retinagate.storage.database import hold_folder
from retinagate.storage.errors import StoreBusy
from retinagate.storage.files import make_private_folder, private_file
from retinagate.storage.keys import create_key_file, key_source, read_key
from retinagate.storage.store import Store


@dataclass(frozen=True)
class Replaced:
    """The store whose place a restore takes."""

    description: str
    lockdown: bool | None  # None if it cannot be read
    knows_revocations: bool = False  # of the backup's people, whom a store that was set up anew never had


def restore_box(
    config: Config, backup: Backup, agree: Callable[[Replaced | None, list[str]], None], *, replace: bool
) -> int:
    """`agree` is told what is replaced and who will be admitted, and raises to call it off.

    Returns how many people the restored store has.
    """
    people = 0

    def prepare(store: Store) -> None:
        nonlocal people
        after_restore(store, old)
        people = len(store.people)
        agree(replaced, _admitted_here(store, config.device_id))

    state_dir, key_file = config.state_dir, key_source(config.key_file)
    make_private_folder(state_dir)
    try:
        with hold_folder(state_dir), ExitStack() as opened, ExitStack() as undo:
            old, replaced = _what_is_here(state_dir, key_file, backup, opened)
            if replaced and not replace:
                raise UsageError(f"{state_dir} holds {replaced.description}. To replace it, add --replace.")
            if not key_file.exists():
                create_key_file(key_file, owner_of=state_dir)
                undo.callback(key_file.unlink)  # it would pass for the key of the store that stays
            backup.restore(state_dir, read_key(key_file), prepare, old)
            undo.pop_all()
    except StoreBusy:
        raise UsageError("The daemon is running. Stop it, then restore.") from None
    set_up(config)  # the spool, on a box that never ran `init`
    return people


def _admitted_here(store: Store, device_id: str) -> list[str]:
    """Whom the restored box will admit at some time. A station answers for all its doors."""
    role, now, rules = load_role(store), datetime.now(UTC), store.people.rules
    door, listed = DoorState(device_id, lockdown=False, in_service=True, locked_out=False), None
    if isinstance(role, DoorRole) and (lists := HeldLists(store, role)).held:  # perhaps newer than its people
        listed = {each for each, (_, enabled) in lists.people.items() if enabled}

    def may_enter(person: Person) -> bool:
        has_eye = store.people.template_count(person.id) > 0
        reason = refusal(door, Visit(person, Now(now, 0, True), False, False, rules, has_eye))
        if reason is Reason.WRONG_DOOR:
            return isinstance(role, StationRole)
        return reason is not Reason.NOT_ENROLLED and (listed is None or person.id in listed)

    return [person.name for person in admitted(store, now) if may_enter(person)]


def config_for(backup: Backup, path: Path) -> Config:
    """The box's own config or, if it has none, the backup's."""
    if path.exists() or backup.config is None:
        return load_config(path)
    return parse_config(backup.config, path.parent)


def restore_config(backup: Backup, path: Path, state_dir: Path) -> Path | None:
    """Beside a config that differs, since this box may be wired otherwise. Returns what it wrote."""
    if backup.config is None:
        return None
    if path.exists():
        if path.read_bytes().decode("utf-8-sig") == backup.config:
            return None
        path = path.with_name(f"{path.name}.from-backup")
    path.parent.mkdir(parents=True, exist_ok=True)
    with private_file(path, owner_of=state_dir, replace=True) as file:
        file.write(backup.config.encode())
    return path


def _what_is_here(
    state_dir: Path, key_file: Path, backup: Backup, opened: ExitStack
) -> tuple[Store | None, Replaced | None]:
    """Neither for no store, or for one that is still as `init` made it."""
    if not Store.exists(state_dir):
        return None, None
    with suppress(RetinagateError):
        store = opened.enter_context(Store.open(state_dir, read_key(key_file), held=True))
        if store.is_unused and not disabled_here(store):
            store.close()
            return None, None
        related = backup.is_of(store)
        kind = "a store" if related else "another store than the backup's"
        return store, Replaced(f"{kind} (people: {len(store.people)})", store.lockdown, related)
    return None, Replaced("a store that cannot be opened", None)
