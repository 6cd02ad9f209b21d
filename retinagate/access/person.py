"""A person who may use the door, and what is kept of their eyes."""

import unicodedata
import uuid
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

from retinagate.access.clock import iso
from retinagate.access.schedule import Schedule
from retinagate.errors import UsageError

MAX_NAME_LENGTH = 200  # characters

# They make a screen show other text than is stored. The joiners that some scripts need are allowed.
_DIRECTION_OVERRIDES = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}
_TIMES = ("consent", "valid_from", "valid_until")


def clean_name(name: str) -> str:
    if len(name) > MAX_NAME_LENGTH:
        raise UsageError(f"a name has at most {MAX_NAME_LENGTH} characters; this one has {len(name)}")
    name = unicodedata.normalize("NFC", name).strip()
    for character in name:
        if unicodedata.category(character) == "Cs":
            raise UsageError("the name is not valid UTF-8")
        if (
            unicodedata.category(character) in {"Cc", "Zl", "Zp"}
            or unicodedata.bidirectional(character) in _DIRECTION_OVERRIDES
        ):
            raise UsageError(f"a name cannot hold the control code U+{ord(character):04X}")
    if not name_key(name):
        raise UsageError("a name cannot be empty")
    return name


def name_key(name: str) -> str:
    """Names that differ only in letter case, spacing or Unicode form are one name."""
    if not name.isascii():
        name = "".join(c for c in unicodedata.normalize("NFKC", name) if unicodedata.category(c) != "Cf")
    return " ".join(name.casefold().split())


@dataclass(frozen=True)
class Capture:
    """What is kept of one enrolment picture."""

    template: bytes = field(repr=False)
    codes: bytes = field(repr=False)  # for the search index
    picture: bytes = field(repr=False)  # the fingerprint of its pixels, to refuse a replay


@dataclass(frozen=True)
class Person:
    name: str
    consent: datetime  # when it was recorded
    consent_by: str = ""  # the operator who recorded it
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    enabled: bool = True
    valid_from: datetime | None = None
    valid_until: datetime | None = None  # the first moment without access
    schedule: Schedule | None = None
    account: str | None = None  # the login that this person may open at a terminal
    doors: frozenset[str] | None = None  # device ids; None means every door

    def __post_init__(self) -> None:
        if self.valid_from and self.valid_until and self.valid_until <= self.valid_from:
            raise UsageError("access would end before it begins; check the two dates")

    @property
    def has_time_limits(self) -> bool:
        return bool(self.valid_from or self.valid_until or self.schedule)

    def to_json(self) -> dict[str, Any]:
        """The stored form, which every later version must read."""
        return (
            vars(self)
            | {name: (moment := getattr(self, name)) and iso(moment) for name in _TIMES}
            | {"schedule": self.schedule and self.schedule.text}
            | {"doors": None if self.doors is None else sorted(self.doors)}
        )

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        parsed = dict(fields)
        parsed |= {name: fields[name] and datetime.fromisoformat(fields[name]) for name in _TIMES}
        parsed["schedule"] = fields["schedule"] and Schedule.read(fields["schedule"])
        parsed["doors"] = None if fields["doors"] is None else frozenset(fields["doors"])
        return cls(**parsed)
