"""The revocations that one box alone may know of, for the store that a restore puts in its place."""

from dataclasses import dataclass
from typing import Self

from retinagate.site.replica import disable_here, disabled_here
from retinagate.site.state import DoorRole, StationRole, load_role
from retinagate.site.wire.position import Position, knows
from retinagate.storage.store import Store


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
