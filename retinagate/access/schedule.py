"""A weekly schedule, such as `mon-fri 08:00-18:00; sat 9-13`."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from retinagate.errors import UsageError

MAX_SCHEDULE_LENGTH = 1000  # characters

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_GROUPS = {"daily": "mon-sun", "weekdays": "mon-fri", "weekends": "sat-sun"}
_DAY = 24 * 60  # minutes
_WEEK = 7 * _DAY
_HOURS = re.compile(r"(\d\d?)(?::([0-5]\d))?-(\d\d?)(?::([0-5]\d))?", re.ASCII)


@dataclass(frozen=True)
class Schedule:
    text: str
    windows: tuple[tuple[int, int], ...]  # start and length in minutes, from Monday 00:00

    @classmethod
    def parse(cls, text: str) -> Self:
        """Days alone mean all day, hours alone every day, and `22:00-06:00` runs into the next day."""
        if len(text) > MAX_SCHEDULE_LENGTH:
            raise UsageError(f"a schedule has at most {MAX_SCHEDULE_LENGTH} characters")
        tidy = re.sub(r" ?[-\N{EN DASH}] ?", "-", " ".join(text.lower().split()))
        try:
            windows = tuple(window for part in tidy.split(";") for window in _windows(part))
            if not windows:
                raise ValueError("it is empty")
        except ValueError as error:
            raise UsageError(
                f"the schedule {text!r} cannot be read: {error}. Write it like 'mon-fri 8:30-18; sat 9-13'"
            ) from None
        return cls(tidy, windows)

    def allows(self, local: datetime) -> bool:
        minute = local.weekday() * _DAY + local.hour * 60 + local.minute
        return any((minute - start) % _WEEK < length for start, length in self.windows)

    def __str__(self) -> str:
        return self.text


def _windows(part: str) -> list[tuple[int, int]]:
    rules: list[tuple[list[int], list[tuple[int, int]]]] = []
    for word in part.replace(",", " ").split():
        if word[0].isdigit():
            if not rules:
                rules.append((_days("daily"), []))
            rules[-1][1].append(_hours(word))
        elif rules and not rules[-1][1]:
            rules[-1][0].extend(_days(word))
        else:
            rules.append((_days(word), []))
    if len(rules) > 1 and not rules[-1][1]:
        # "8-18 mon-fri" would otherwise open every day, and weekdays around the clock.
        raise ValueError("days come before their hours, and ';' sets apart days that have none")
    return [
        (day * _DAY + start, length)
        for days, hours in rules
        for day in days
        for start, length in hours or [(0, _DAY)]
    ]


def _days(word: str) -> list[int]:
    first, dash, last = _GROUPS.get(word, word).partition("-")
    start, end = _day(first), _day(last if dash else first)
    return [(start + step) % 7 for step in range((end - start) % 7 + 1)]


def _day(word: str) -> int:
    for number, name in enumerate(_DAYS):
        if len(word) >= 2 and name.startswith(word):
            return number
    raise ValueError(f"{word!r} is not a day")


def _hours(word: str) -> tuple[int, int]:
    if found := _HOURS.fullmatch(word):
        hour, minute, end_hour, end_minute = (int(number or 0) for number in found.groups())
        start, end = hour * 60 + minute, end_hour * 60 + end_minute
        if end < start <= 12 * 60 and end_hour and len(found[3]) == 1:
            # "9-5" means office hours to most people, and would be read as twenty hours.
            raise ValueError(f"{word!r} is ambiguous; use the 24-hour clock with two digits")
        if start < _DAY and end <= _DAY and start != end:
            return start, (end - start) % _DAY or _DAY
    raise ValueError(f"{word!r} is not a span of hours")
