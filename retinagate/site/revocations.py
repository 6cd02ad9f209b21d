"""Disabling and enabling a person, at whatever kind of box."""

from retinagate.errors import UsageError
from retinagate.site.replica import own_holds, set_own_holds
from retinagate.site.state import (
    DoorRole,
    load_role,
    why_not_writer,
)
from retinagate.storage.holds import new_id
from retinagate.storage.store import Store


def set_enabled(store: Store, person_id: str, enabled: bool, actor: str | None = None) -> None:
    """At a site's door this holds for that door alone. A damaged record can be disabled too."""
    with store.transaction():
        if isinstance(load_role(store), DoorRole):
            _set_enabled_here(store, person_id, enabled, actor)
        elif enabled:
            store.people.set_enabled(person_id, True, actor)
        else:
            store.people.disable(person_id, actor)


def _set_enabled_here(store: Store, person_id: str, enabled: bool, actor: str | None) -> None:
    holds = own_holds(store)
    if enabled:
        record = store.people.require_record(person_id)
        if not record.person.enabled and not record.disabled_here:
            raise UsageError(
                f"{record.person.name!r} is disabled in the whole site, and {why_not_writer(store)}"
            )
    changed = holds.ending(holds.on(person_id)) if enabled else holds.adding({person_id: new_id()})
    set_own_holds(store, changed, actor)


def disable_all_named(store: Store, name: str, actor: str | None = None) -> list[str]:
    """Returns their ids. A revocation never waits for the question of who was meant."""
    with store.transaction():
        ids = store.people.all_called(name) or [store.people.require(name)]
        for person_id in ids:
            set_enabled(store, person_id, False, actor)
        return ids
