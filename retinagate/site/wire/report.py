"""What a door tells the station, under the key that only the two of them share."""

import json
from dataclasses import asdict, dataclass, field
from typing import Annotated

from pydantic import Field, TypeAdapter

from retinagate.access.concern import Concern
from retinagate.site.wire.position import Position
from retinagate.site.wire.signing import FORMAT, Rejected
from retinagate.site.wire.trail import Mark
from retinagate.storage.holds import Holds
from retinagate.storage.sealing import Sealer, encode


@dataclass(frozen=True)
class DoorHealth:
    """The part of a door's status that its station shows."""

    lockdown: bool
    door: str | None
    camera: str
    concerns: Annotated[tuple[Concern, ...], Field(max_length=100)]


@dataclass(frozen=True)
class DoorReport:
    position: Annotated[Position, Field(max_length=1000)]
    missing: int  # records that its list names and it lacks
    echo: str = ""  # of the station's last roll call, which shows that the report is fresh
    nonce: Annotated[str, Field(max_length=64)] = ""  # while it waits to be let in
    wants: Annotated[tuple[str, ...], Field(max_length=1000)] = ()
    left: bool = False  # its last report, after `site leave`
    fingerprint: int | None = None  # of its lists; the first release sends none
    own: Holds = field(default_factory=Holds)  # from `users disable` at that door
    trail: Mark | None = None  # the head of its audit trail; a door that sends none knows no site lockdown
    health: DoorHealth | None = None

    def seal(self, door_key: bytes) -> bytes:
        fields = vars(self) | {"own": self.own.to_json(), "health": self.health and asdict(self.health)}
        return FORMAT + Sealer(door_key).seal(encode(fields), "report")


_REPORT = TypeAdapter(DoorReport)  # a stolen door can seal anything


def seal_holds(holds: Holds, door_key: bytes) -> bytes:
    """The station keeps a copy of each door's own holds, for a door that has forgotten them."""
    return FORMAT + Sealer(door_key).seal(encode(holds.to_json()), "own holds")


def open_holds(payload: bytes, door_key: bytes) -> Holds:
    return Holds.from_json(json.loads(Sealer(door_key).open(payload[len(FORMAT) :], "own holds")))


def open_report(payload: bytes, door_key: bytes) -> DoorReport:
    if not payload.startswith(FORMAT):
        raise Rejected("this is no report of a known format")
    return _REPORT.validate_json(Sealer(door_key).open(payload[len(FORMAT) :], "report"))
