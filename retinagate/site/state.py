"""A box's place in a site, as its store keeps it. No other module of the site touches the ledger."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

from retinagate.errors import UsageError
from retinagate.site.wire.position import Position, new_era, position_of
from retinagate.site.wire.signing import Authority, Identity
from retinagate.storage.errors import NotTheWriter
from retinagate.storage.store import Store

ACTOR = "station"  # in the audit trail, for whatever the site changes

T = TypeVar("T")


@dataclass(frozen=True)
class Document(Generic[T]):
    """Reads as a copy, and as empty if it is absent or damaged."""

    name: str
    kind: Callable[..., T]

    def read(self, store: Store) -> T:
        return self.kind(store.ledger.document(self.name) or self.kind())

    def write(self, store: Store, value: T | None) -> None:
        store.ledger.set_document(self.name, value)


ROSTER = Document("site list", str)  # at a door: the signed list, in Base64
KEPT_OUT = Document[list[str]]("site disabled here", list)  # ids, of those whose record is not here just now
CONFLICTS = Document[dict[str, list[str]]]("site conflicts", dict)  # the causes, by id
UNCHECKED = Document[dict[str, Any]]("site unchecked", dict)  # the position of an adopted list, by id
PROGRESS = Document[dict[str, list[Any]]]("site progress", dict)  # each door's last report, by invitation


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
    with store.transaction():
        store.ledger.set("site", role and asdict(role))
        store.people.set_writer(role is None or (isinstance(role, StationRole) and not role.adopting))


def require_station(store: Store) -> StationRole:
    role = load_role(store)
    if isinstance(role, DoorRole):
        raise UsageError(f"this box is a door; run this at the site's station, {role.station}")
    if role is None:
        raise UsageError("this box is in no site; run `site create` on the enrolment station first")
    return role


def next_version(store: Store) -> int:
    return store.ledger.next("version")


def begin_era(store: Store) -> None:
    store.ledger.set("version", new_era())


def is_in_service(store: Store, device_id: str) -> bool:
    """Whether the box can know who belongs at this door."""
    role = load_role(store)
    if isinstance(role, DoorRole):
        return role.device_id == device_id and bool(ROSTER.read(store))
    return role is None or not role.adopting


def why_not_writer(store: Store) -> str:
    if isinstance(role := load_role(store), DoorRole):
        return f"this box is a door of a site; change people at its station, {role.station}"
    return (
        "this station was restored and must first hear from its doors: start the daemon and see "
        "`site status`. If no door will ever answer, run `site resume`"
    )


@contextmanager
def explaining_refusals(store: Store) -> Iterator[None]:
    """The store knows that it may not change people; the site knows why."""
    try:
        yield
    except NotTheWriter:
        raise UsageError(why_not_writer(store)) from None
