"""Revocations that one box alone may know of: how they are made, and how they outlive a restore."""

from dataclasses import dataclass, replace
from typing import Self

from retinagate.access.audit import Event, Kind
from retinagate.access.person import Person
from retinagate.errors import UsageError
from retinagate.site.replica import disable_here, disabled_here
from retinagate.site.state import DoorRole, StationRole, load_role, why_not_writer
from retinagate.site.wire.position import Position, knows
from retinagate.storage.store import Store


def set_enabled(store: Store, person_id: str, enabled: bool, actor: str | None = None) -> Person:
    """At a site's door this holds for that door alone, and cannot overrule the station."""
    with store.transaction():
        if store.people.is_writer:
            return store.people.set_enabled(person_id, enabled, actor)
        record = store.people.require_record(person_id)
        if enabled and not record.person.enabled and not record.disabled_here:
            raise UsageError(
                f"{record.person.name!r} is disabled in the whole site, and {why_not_writer(store)}"
            )
        event = Event(Kind.ENABLED if enabled else Kind.DISABLED, actor=actor, detail="at this door")
        store.people.accept(replace(record, disabled_here=not enabled), None, event)
        return record.person


def disable_all_named(store: Store, name: str, actor: str | None = None) -> list[Person]:
    """A revocation never waits for the question of who was meant."""
    with store.transaction():
        ids = store.people.ids_of(name) or [store.people.require(name)]
        return [set_enabled(store, each, False, actor) for each in ids]


@dataclass(frozen=True)
class Revocations:
    disabled: frozenset[str]
    # Of a station only, to tell whom it has removed:
    site: str | None = None
    position: Position = ()
    present: frozenset[str] = frozenset()

    @classmethod
    def of(cls, store: Store) -> Self:
        role, disabled = load_role(store), frozenset(disabled_here(store))
        if not isinstance(role, StationRole):
            return cls(disabled)
        entries = store.people.entries()
        disabled |= {each for each, entry in entries.items() if not entry.enabled}
        present = frozenset(entries) | store.people.check()  # damage is no removal
        return cls(disabled, role.identity.topics.site, role.position(store), present)

    def hand_on(self, store: Store, role: StationRole | DoorRole) -> None:
        removed = set()
        if role.identity.topics.site == self.site:
            known = {
                each for each, e in store.people.entries().items() if knows(self.position, e.known_since)
            }
            removed = known - self.present
        disable_here(store, self.disabled | removed, "restore")
