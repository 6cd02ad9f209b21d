"""How a station asks for a door's audit records and gets them, under the key that only those two share."""

from typing import Annotated, NamedTuple, Self

from pydantic import BaseModel, Field

from retinagate.site.wire.signing import FORMAT, Rejected
from retinagate.storage.audit import MAX_FIELD_LENGTH
from retinagate.storage.sealing import Sealer

BATCH = 250  # records to a message, which is about 60 kB

# A stolen door can seal anything, so each field has its bounds.
Number = Annotated[int, Field(ge=0, lt=2**53)]
Text = Annotated[str, Field(max_length=MAX_FIELD_LENGTH)]
Link = Annotated[str, Field(max_length=32)]  # a record's keyed hash, which names it and all before it
Time = Annotated[str, Field(pattern=r"^[0-9]{4}(-[0-9]{2}){2}T[0-9]{2}(:[0-9]{2}){2}\.[0-9]{3}Z$")]
Mark = tuple[Number, Link]  # a place in a door's chain


class Entry(NamedTuple):
    previous: Link
    sequence: Number
    time: Time
    age: Number  # seconds for which the door has run since, so that its retention goes on at the station
    repeats: Number
    kind: Text
    outcome: Text | None
    reason: Text | None
    person_id: Text | None
    actor: Text | None
    detail: Text | None
    id: Text | None
    link: Link


class _Sealed(BaseModel, frozen=True):
    nonce: Annotated[str, Field(max_length=64)]  # the station's, so that an old batch passes for no new one

    def seal(self, door_key: bytes) -> bytes:
        return FORMAT + Sealer(door_key).seal(self.model_dump_json().encode(), type(self).__name__)

    @classmethod
    def open(cls, payload: bytes, door_key: bytes) -> Self:
        if not payload.startswith(FORMAT):
            raise Rejected("this is no audit message of a known format")
        return cls.model_validate_json(Sealer(door_key).open(payload[len(FORMAT) :], cls.__name__))


class TrailRequest(_Sealed, frozen=True):
    after: Number


class TrailBatch(_Sealed, frozen=True):
    entries: Annotated[list[Entry], Field(max_length=BATCH)]
    through: Mark  # the door has no other intact record between the request's place and this one
