"""What a door tells the station, under the key that only the two of them share."""

from dataclasses import asdict, dataclass
from typing import Annotated

from pydantic import Field, TypeAdapter

from retinagate.site.wire.position import Position
from retinagate.site.wire.signing import FORMAT, Rejected
from retinagate.storage.sealing import Sealer, encode


@dataclass(frozen=True)
class DoorReport:
    position: Annotated[Position, Field(max_length=1000)]
    missing: int  # records that its list names and it lacks
    echo: str = ""  # of the station's last roll call, which shows that the report is fresh
    nonce: Annotated[str, Field(max_length=64)] = ""  # while it waits to be let in
    wants: Annotated[tuple[str, ...], Field(max_length=1000)] = ()
    left: bool = False  # its last report, after `site leave`

    def seal(self, door_key: bytes) -> bytes:
        return FORMAT + Sealer(door_key).seal(encode(asdict(self)), "report")


_REPORT = TypeAdapter(DoorReport)  # a stolen door can seal anything


def open_report(payload: bytes, door_key: bytes) -> DoorReport:
    if not payload.startswith(FORMAT):
        raise Rejected("this is no report of a known format")
    return _REPORT.validate_json(Sealer(door_key).open(payload[len(FORMAT) :], "report"))
