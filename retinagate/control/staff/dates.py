"""Dates as spreadsheets and people write them, turned into ISO 8601."""

import re
from collections.abc import Collection, Iterable
from datetime import date
from enum import StrEnum

from retinagate.errors import UsageError

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_CLOCK = re.compile(r"(?:,? |t)(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?([ap]m)? ?(z|utc|[+-]\d\d:?\d\d)?$")
_YEAR_LAST = re.compile(r"(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_YEAR_FIRST = re.compile(r"(\d{4})([./-]?) ?(\d\d?)\2 ?(\d\d?)")
_TYPED = re.compile(r"\d{4}-(\d\d)-(\d\d)T[\d:]+")  # a workbook's cell of the type date
_WORDS = re.compile(r"[a-z]+|\d+")


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


def shown_order(texts: Iterable[str]) -> DateOrder | None:
    """The order that a list's own dates prove, as 30/06/2030 does. None if they prove neither, or both."""
    orders = set()
    for text in texts:
        if found := _YEAR_LAST.fullmatch(_split(text)[0]):
            first, second = int(found[1]), int(found[3])
            if min(first, second) <= 12 < max(first, second) <= 31:
                orders.add(DateOrder.DAY_FIRST if first > 12 else DateOrder.MONTH_FIRST)
    return orders.pop() if len(orders) == 1 else None


def perhaps_swapped(texts: Collection[str]) -> set[str]:
    """A spreadsheet of the other order reads 01/02/2030 wrongly, and leaves 30/06/2030 as text."""
    typed = [found for text in texts if (found := _TYPED.fullmatch(text))]
    if any(int(each[2]) > 12 for each in typed) or not shown_order(texts):
        return set()
    return {each[0] for each in typed if each[1] != each[2]}


def to_iso(text: str, order: DateOrder | None) -> str:
    day, clock = _split(text)
    if re.fullmatch(r"\d{5}([.,]\d+)?", day):  # counted from 1900 or from 1904, and nothing says which
        raise UsageError(f"{text!r} is a spreadsheet's count of days; format the column as dates")
    try:
        return _day(day, order).isoformat() + clock
    except (ValueError, OverflowError):
        raise UsageError(f"{text!r} is not a date that can be read; write it like 2030-12-31") from None


def _split(text: str) -> tuple[str, str]:
    """The date, and any time in ISO form. A bare midnight is how a spreadsheet writes a date with no time."""
    tidy = _WEEKDAY.sub("", " ".join(text.lower().replace("\N{EN DASH}", "-").split()))
    if not (found := _CLOCK.search(tidy)):
        return tidy, ""
    hour, minute, second = (int(each or 0) for each in found.groups()[:3])
    if found[4]:
        hour = hour % 12 + 12 * (found[4] == "pm")
    zone = (found[5] or "").replace("utc", "z").upper()
    clock = f"T{hour:02}:{minute:02}:{second:02}{zone}" if hour or minute or second or zone else ""
    return tidy[: found.start()], clock


def _day(text: str, order: DateOrder | None) -> date:
    if (found := _YEAR_FIRST.fullmatch(text)) and (found[2] or len(text) == len("20301231")):
        return date(int(found[1]), int(found[3]), int(found[4]))
    if found := _YEAR_LAST.fullmatch(text):
        first, second, year = int(found[1]), int(found[3]), _year(found[4])
        if found[2] == "-" and len(found[4]) == 2:
            raise UsageError(f"{text!r} could begin or end with its year; write the year in full")
        if order is None and first != second and max(first, second) <= 12:
            raise UsageError(
                f"{text!r} could be {date(year, second, first)} or {date(year, first, second)}; "
                "give --dates day-first or --dates month-first"
            )
        month_first = order is DateOrder.MONTH_FIRST if order else second > 12
        return date(year, first, second) if month_first else date(year, second, first)
    words = [word for word in _WORDS.findall(text) if word not in ("st", "nd", "rd", "th", "of")]
    (name,) = (word for word in words if word.isalpha())
    (month,) = (n for n, each in enumerate(_MONTHS.split(), 1) if len(name) >= 3 and each.startswith(name))
    one, other = (word for word in words if word.isdigit())
    return date(int(one), month, int(other)) if len(one) == 4 else date(_year(other), month, int(one))


def _year(digits: str) -> int:
    """As POSIX reads two digits."""
    year = int(digits)
    return year if len(digits) > 2 else year + (2000 if year < 69 else 1900)
