"""A weekly schedule, such as `mon-fri 08:00-18:00; sat 9-13`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby, pairwise
from typing import NamedTuple, Self

from retinagate.errors import UsageError

MAX_SCHEDULE_LENGTH = 1000  # characters

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_GROUPS = {"daily": "mon-sun", "weekdays": "mon-fri", "weekends": "sat-sun"}
_HOLIDAY = 7  # an eighth kind of day
_HOUR = 60  # minutes
_DAY = 24 * _HOUR
_WEEK = 7 * _DAY
_ONE_PM = 13 * _HOUR  # an earlier time could also be one on the 12-hour clock
_MORNING = 8 * _HOUR  # "1-5" and "7-9" mean the afternoon or evening to many, and "8-12" to nobody
_HOURS = re.compile(r"(\d\d?)(?::([0-5]\d))?-(\d\d?)(?::([0-5]\d))?", re.ASCII)


class _Span(NamedTuple):
    word: str
    start: int  # minutes from midnight
    end: int

    @property
    def length(self) -> int:
        return (self.end - self.start) % _DAY or _DAY


_ALL_DAY = _Span("0-24", 0, _DAY)


@dataclass
class _Rule:
    days: list[int] = field(default_factory=list)
    spans: list[_Span] = field(default_factory=list)


@dataclass(frozen=True)
class Schedule:
    text: str
    windows: tuple[tuple[int, int], ...]  # start and length in minutes, from Monday 00:00
    holiday_windows: tuple[tuple[int, int], ...] = ()  # from the holiday's midnight

    @classmethod
    def parse(cls, text: str) -> Self:
        """For what a person types: refuses whatever they could have meant otherwise."""
        schedule = cls.read(text)
        if doubt := schedule.doubt:
            raise UsageError(f"the schedule {text!r} is ambiguous: {doubt}")
        return schedule

    @classmethod
    def read(cls, text: str) -> Self:
        """For what is stored, whose meaning never changes.

        Days alone mean all day, hours alone every day, and `22:00-06:00` runs into the next day.
        """
        if len(text) > MAX_SCHEDULE_LENGTH:
            raise UsageError(f"a schedule has at most {MAX_SCHEDULE_LENGTH} characters")
        tidy = re.sub(r" ?[-\N{EN DASH}] ?", "-", " ".join(text.lower().split()))
        try:
            windows = tuple(
                (day * _DAY + span.start, span.length)
                for rule in _rules(tidy)
                for day in rule.days or range(7)
                for span in rule.spans or [_ALL_DAY]
            )
            if not windows:
                raise ValueError("it is empty")
        except ValueError as error:
            raise UsageError(
                f"the schedule {text!r} cannot be read: {error}. Write it like 'mon-fri 8:30-18; sat 9-13'"
            ) from None
        on_holidays = tuple((start - _WEEK, length) for start, length in windows if start >= _WEEK)
        return cls(tidy, tuple(each for each in windows if each[0] < _WEEK), on_holidays)

    def allows(self, local: datetime, *, holiday: bool = False, after_holiday: bool = False) -> bool:
        """A holiday has its own hours in place of the weekday's. A night belongs to its evening's day."""
        if holiday and not self.holiday_windows:
            return False
        minute, day = local.hour * _HOUR + local.minute, local.weekday()
        today, yesterday = _HOLIDAY if holiday else day, _HOLIDAY if after_holiday else (day - 1) % 7
        return self._reaches(today, minute) or self._reaches(yesterday, _DAY + minute)

    @property
    def doubt(self) -> str | None:
        """Why its writer may have meant something else, and how to write it instead."""
        return next(_doubts(_rules(self.text), self.windows), None)

    @property
    def week(self) -> str:
        """What it admits from Monday to Sunday, with like days in a row taken together."""
        parts = []
        for hours, days in groupby(range(7), self._hours_on):
            first, *rest = (_DAYS[day][:3].title() for day in days)
            parts.append(f"{'-'.join([first, *rest[-1:]])} {hours}")
        if self.holiday_windows:
            spans = (
                f"{_clock(at)}-{_clock((at + length - 1) % _DAY + 1)}" for at, length in self.holiday_windows
            )
            parts.append(f"Holidays {', '.join(spans)}")
        return "; ".join(parts)

    def __str__(self) -> str:
        return self.text

    def _reaches(self, day: int, minute: int) -> bool:
        """Whether a window that begins on that day is open so many minutes after its midnight."""
        if day == _HOLIDAY:
            return any(0 <= minute - start < length for start, length in self.holiday_windows)
        own = ((start % _DAY, length) for start, length in self.windows if start // _DAY == day)
        return any(0 <= minute - start < length for start, length in own)

    def _covers(self, minute: int) -> bool:
        return any((minute - start) % _WEEK < length for start, length in self.windows)

    def _hours_on(self, day: int) -> str:
        spans = []
        for is_open, run in groupby(range(_DAY), lambda minute: self._covers(day * _DAY + minute)):
            if is_open:
                minutes = list(run)
                spans.append(f"{_clock(minutes[0])}-{_clock(minutes[-1] + 1)}")
        return ", ".join(spans) or "no access"


def _doubts(rules: list[_Rule], windows: tuple[tuple[int, int], ...]) -> Iterator[str]:
    if len(rules) > 1 and not all(rule.days for rule in rules):
        yield "some hours have no days. Put the days right before them, as in 'mon-fri 8-18' or 'daily 8-18'"
    if len({bool(rule.spans) for rule in rules}) > 1:
        yield "some days have no hours. Give them theirs, or '0-24' for the whole day"
    for rule in rules:
        for span in filter(_may_be_twelve_hour, rule.spans):
            yield (
                f"{span.word!r} could be on the 12-hour clock. Write 24-hour times with two digits, such as "
                "13:00-17:00 or 01:00-05:00, and split a span of most of a day at midnight"
            )
        for span in rule.spans:
            if span.start > span.end >= _ONE_PM:  # no night lasts into the afternoon
                yield f"{span.word!r} may be back to front. Give the start first, or split it at midnight"
        for earlier, later in pairwise(rule.spans):
            if later.start < earlier.start:
                yield f"{later.word!r} follows {earlier.word!r}. Give 24-hour times, the earliest first"
    ordered = sorted(windows)
    next_week = [(start + _WEEK, 0) for start, _ in ordered[:1]]
    for (start, length), (following, _) in pairwise(ordered + next_week):
        if following < start + length:  # "daily 8-18; sat 9-13" is meant as an exception, and is none
            yield f"two parts overlap on {_DAYS[following // _DAY % 7].title()}. Give each hour only once"


def _may_be_twelve_hour(span: _Span) -> bool:
    start_is_padded, end_is_padded = (time.startswith("0") for time in span.word.split("-"))
    if not _HOUR <= span.end < _ONE_PM:
        return False
    if span.start < span.end:
        return span.start < _MORNING and not start_is_padded
    fits_the_same_day = span.end + _DAY // 2 > span.start
    return fits_the_same_day and not (span.start >= _ONE_PM and end_is_padded)


def _rules(text: str) -> list[_Rule]:
    rules = []
    for part in text.split(";"):
        rule = None
        for word in part.replace(",", " ").split():
            is_hours = word[0].isdigit()
            if rule is None or (rule.spans and not is_hours):
                rules.append(rule := _Rule())
            if is_hours:
                rule.spans.append(_span(word))
            else:
                rule.days.extend(_days(word))
    return rules


def _days(word: str) -> list[int]:
    if word in ("hol", "holiday", "holidays"):
        return [_HOLIDAY]
    first, dash, last = _GROUPS.get(word, word).partition("-")
    start, end = _day(first), _day(last if dash else first)
    return [(start + step) % 7 for step in range((end - start) % 7 + 1)]


def _day(word: str) -> int:
    for number, name in enumerate(_DAYS):
        if len(word) >= 2 and name.startswith(word):
            return number
    raise ValueError(f"{word!r} is not a day")


def _span(word: str) -> _Span:
    if found := _HOURS.fullmatch(word):
        hour, minute, end_hour, end_minute = (int(number or 0) for number in found.groups())
        start, end = hour * _HOUR + minute, end_hour * _HOUR + end_minute
        if start < _DAY and end <= _DAY and start != end:
            return _Span(word, start, end)
    raise ValueError(f"{word!r} is not a span of hours")


def _clock(minutes: int) -> str:
    return f"{minutes // _HOUR:02}:{minutes % _HOUR:02}"
