"""A box's place in a site, as its store keeps it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property

from retinagate.site.wire.position import Position, position_of
from retinagate.site.wire.signing import Authority, Identity
from retinagate.storage.store import Store


@dataclass(frozen=True)
class StationRole:
    secret: str = field(repr=False)
    key_number: int
    doors: Mapping[str, int]  # the number of each door's invitation
    history: Position = ()  # of the eras before this one
    adopting: bool = False  # restored, and waiting to hear from the doors

    @cached_property
    def authority(self) -> Authority:
        return Authority(bytes.fromhex(self.secret))

    @property
    def identity(self) -> Identity:
        return self.authority.identity

    def position(self, store: Store) -> Position:
        return position_of([*self.history, store.ledger.get("version", 0)])


@dataclass(frozen=True)
class DoorRole:
    """An invitation is this, before the door has been let in."""

    station: str
    device_id: str
    invitation: int
    public_key: str
    label_key: str = field(repr=False)
    door_key: str = field(repr=False)
    expelled: bool = False

    @cached_property
    def identity(self) -> Identity:
        return Identity(bytes.fromhex(self.public_key), bytes.fromhex(self.label_key))


def load_role(store: Store) -> StationRole | DoorRole | None:
    fields = store.ledger.get("site")
    if fields is None:
        return None
    return StationRole(**fields) if "secret" in fields else DoorRole(**fields)


def save_role(store: Store, role: StationRole | DoorRole | None) -> None:
    why_not_writer = None
    if isinstance(role, DoorRole):
        why_not_writer = f"this box is a door of a site; change people at its station, {role.station}"
    elif role and role.adopting:
        why_not_writer = (
            "this station was restored and must first hear from its doors: start the daemon and see "
            "`site status`. If no door will ever answer, run `site resume`"
        )
    with store.transaction():
        store.ledger.set("site", role and asdict(role))
        store.people.refuse_changes(why_not_writer)
