"""A person who may use the door, and what is kept of their eyes."""

import re
import unicodedata
import uuid
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

from retinagate.access.badge import Badge
from retinagate.access.clock import iso
from retinagate.access.schedule import Schedule
from retinagate.errors import UsageError

MAX_NAME_LENGTH = 200  # characters
MAX_NUMBER_LENGTH = 32
MAX_BADGES = 10
MAX_GROUPS = 50  # of one person

# They make a screen show other text than is stored. The joiners that some scripts need are allowed.
_DIRECTION_OVERRIDES = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}
_TIMES = ("consent", "valid_from", "valid_until")
# Stored only when set, so that a person who has none of them keeps the form that the first release reads.
_FORMAT_2_FIELDS = ("number", "badges", "groups", "card_only", "keeps_holidays")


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


def folded(text: str) -> str:
    """Without case and accents."""
    if text.isascii():
        return text.lower()
    return "".join(c for c in unicodedata.normalize("NFKD", name_key(text)) if not unicodedata.combining(c))


def clean_number(number: str) -> str:
    number = number.strip()
    if not re.fullmatch(r"[^\W_][\w./-]*", number) or len(number) > MAX_NUMBER_LENGTH:
        raise UsageError(
            f"{number[:50]!r} is not a person's number, which has 1 to {MAX_NUMBER_LENGTH} letters and "
            "digits, and may hold . / - or _"
        )
    return number


def number_key(number: str) -> str:
    """Spreadsheets drop leading zeros, so 007 and 7 are one number."""
    return re.sub(r"^0+(?=\d)", "", name_key(number))


@dataclass(frozen=True)
class Capture:
    """What is kept of one enrolment picture."""

    template: bytes = field(repr=False)
    codes: bytes = field(repr=False)  # for the search index
    picture: bytes = field(repr=False)  # the fingerprint of its pixels, to refuse a replay


@dataclass(frozen=True)
class Person:
    name: str
    consent: datetime | None  # when it was recorded; None for someone who has never enrolled
    consent_by: str = ""  # the operator who recorded it
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    enabled: bool = True
    valid_from: datetime | None = None
    valid_until: datetime | None = None  # the first moment without access
    schedule: Schedule | None = None
    account: str | None = None  # the login that this person may open at a terminal
    doors: frozenset[str] | None = None  # device ids; None means every door
    number: str | None = None  # such as an employee's
    badges: tuple[Badge, ...] = ()
    groups: tuple[str, ...] = ()  # by name; one of them must admit the person
    card_only: bool = False  # a badge admits them, with no eye
    keeps_holidays: bool = False  # marks a schedule that the first release would apply on a holiday too

    def __post_init__(self) -> None:
        if len(self.badges) > MAX_BADGES or len(self.groups) > MAX_GROUPS:
            raise UsageError(f"a person has at most {MAX_BADGES} badges and {MAX_GROUPS} groups")
        if self.valid_from and self.valid_until and self.valid_until <= self.valid_from:
            raise UsageError("access would end before it begins; check the two dates")

    @property
    def has_time_limits(self) -> bool:
        return bool(self.valid_from or self.valid_until or self.schedule)

    @property
    def label(self) -> str:
        """Tells namesakes apart."""
        return f"{self.name} ({self.number})" if self.number else self.name

    @property
    def format(self) -> int:
        """The oldest format that can hold them. A box that knows only an older one must not admit them."""
        return 2 if self.consent is None or any(getattr(self, name) for name in _FORMAT_2_FIELDS) else 1

    def to_json(self) -> dict[str, Any]:
        """The stored form, which every later version must read."""
        fields = (
            vars(self)
            | {name: (moment := getattr(self, name)) and iso(moment) for name in _TIMES}
            | {"schedule": self.schedule and self.schedule.text}
            | {"doors": None if self.doors is None else sorted(self.doors)}
            | {"badges": [badge.text for badge in self.badges], "groups": list(self.groups)}
        )
        return {name: value for name, value in fields.items() if value or name not in _FORMAT_2_FIELDS}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        parsed = dict(fields)
        parsed |= {name: fields[name] and datetime.fromisoformat(fields[name]) for name in _TIMES}
        parsed["schedule"] = fields["schedule"] and Schedule.read(fields["schedule"])
        parsed["doors"] = None if fields["doors"] is None else frozenset(fields["doors"])
        parsed["badges"] = tuple(map(Badge.parse, fields.get("badges", ())))
        parsed["groups"] = tuple(fields.get("groups", ()))
        return cls(**parsed)
