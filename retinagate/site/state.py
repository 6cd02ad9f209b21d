"""A box's place in a site, as its store keeps it. No other module of the site touches the ledger."""

import base64
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

from retinagate.errors import UsageError
from retinagate.site.wire.position import Position, position_of
from retinagate.site.wire.roster import DEFAULT_CUT_OFF, Roster, Terms
from retinagate.site.wire.signing import Authority, Identity
from retinagate.storage.errors import NotTheWriter
from retinagate.storage.store import DAY, Store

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


@dataclass(frozen=True)
class Value(Generic[T]):
    """Small, and kept in the ledger's root, which is never damaged in a store that opens."""

    name: str
    default: T

    def read(self, store: Store) -> T:
        value: T = store.ledger.get(self.name, self.default)
        return value

    def write(self, store: Store, value: T) -> None:
        if value != self.read(store):
            store.ledger.set(self.name, value)


UNVOUCHED = Value("site unvouched", False)  # the door's lists may be old, until the station answers it
UNSTORED = Value("site unstored", False)  # the door has heard a list that it could not store
READ_AT = Value[float | None]("site read at", None)  # running time at the last reading of the list
CUT_OFF_DAYS = Value("site cut-off days", DEFAULT_CUT_OFF[1])  # as the door's lists have it

ROSTERS = Document("site list", str)  # at a door: the signed lists, in Base64 and set apart by spaces
OWN_HOLDS = Document[dict[str, Any]]("site own holds", dict)  # at a door: from `users disable` there
DOOR_HOLDS = Document[dict[str, Any]]("site door holds", dict)  # the station's copies of those, by door
SPENT = Document[list[str]]("site spent invitations", list)  # at a door: those that an expulsion ended
KEPT_OUT = Document[list[str]]("site disabled here", list)  # ids, of those whose record is not here just now
CONFLICTS = Document[dict[str, list[str]]]("site conflicts", dict)  # the causes, by id
UNCHECKED = Document[dict[str, Any]]("site unchecked", dict)  # its keys: ids that a merge brought
COMPARED = Document[list[int]]("site compared", list)  # the versions that those were enrolled beside
PROGRESS = Document[dict[str, list[Any]]]("site progress", dict)  # each door's last report, by invitation
CONFIRMED = Document[dict[str, list[Any]]]("site confirmed", dict)  # the holds that each door has, likewise
COLLECTED = Document[dict[str, dict[str, Any]]]("site collected", dict)  # how far each door's trail was read


@dataclass(frozen=True)
class StationRole:
    secret: str = field(repr=False)
    key_number: int
    doors: Mapping[str, int]  # the number of each door's invitation
    history: Position = ()  # of the eras before this one
    adopting: bool = False  # restored, and waiting to hear from the doors
    expelled: Sequence[tuple[str, int]] = ()
    cut_off: tuple[int, int] = DEFAULT_CUT_OFF

    @cached_property
    def authority(self) -> Authority:
        return Authority(bytes.fromhex(self.secret))

    @property
    def identity(self) -> Identity:
        return self.authority.identity

    @property
    def terms(self) -> Terms:
        expelled = [(door, invitation) for door, invitation in self.expelled]  # JSON has no tuples
        return Terms(self.key_number, self.doors, expelled, (self.cut_off[0], self.cut_off[1]))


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

    @property
    def name(self) -> str:
        return f"{self.identity.topics.site} {self.device_id} {self.invitation}"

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


def position_now(store: Store) -> Position:
    with store.database.lock:
        role = load_role(store)
        earlier = role.history if isinstance(role, StationRole) else ()
        return position_of([*earlier, store.ledger.get("version", 0), store.people.revision])


def load_rosters(store: Store, identity: Identity) -> list[Roster]:
    """Empty until the station has let this door in."""
    return [Roster.read(identity, base64.b64decode(each)) for each in ROSTERS.read(store).split()]


def save_rosters(store: Store, rosters: Sequence[Roster]) -> None:
    with store.transaction():
        ROSTERS.write(store, " ".join(base64.b64encode(each.signed).decode() for each in rosters))
        CUT_OFF_DAYS.write(
            store, min((each.terms.cut_off[1] for each in rosters), default=DEFAULT_CUT_OFF[1])
        )


def unread_seconds(store: Store) -> float:
    """For how long this door has run without reading the list."""
    read_at = READ_AT.read(store)
    return 0.0 if read_at is None else store.running_time - read_at


def why_out_of_service(store: Store, role: DoorRole) -> str | None:
    """The door's state, if it cannot know who belongs."""
    if role.expelled:
        return "expelled"
    if UNVOUCHED.read(store) or not ROSTERS.read(store):
        return "joining"
    if UNSTORED.read(store):
        return "stuck"
    return "cut_off" if unread_seconds(store) >= CUT_OFF_DAYS.read(store) * DAY else None


def is_in_service(store: Store, device_id: str) -> bool:
    """Whether the box can know who belongs at this door."""
    role = load_role(store)
    if isinstance(role, DoorRole):
        return role.device_id == device_id and not why_out_of_service(store, role)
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
