"""Text for a screen or a spreadsheet, in which what users typed stays text."""

import csv
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, time, timedelta
from numbers import Real
from typing import TextIO

# Direction overrides could make a line read as something else. Joiners stay: some scripts need them.
_REORDERING = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")
_FORMULA_SIGNS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def plain(value: object) -> str:
    """One line of text, with whatever could steer a terminal written as an escape."""
    text = str(value)
    return text if text.isprintable() else "".join(map(_visible, text))


def _visible(character: str) -> str:
    if unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") or character in _REORDERING:
        return character.encode("unicode_escape").decode()
    return character


def as_typed(moment: str | None, *, end_of_day: bool = False) -> str | None:
    """A limit at midnight is shown as the first or last day of access."""
    with suppress(OverflowError, ValueError):
        if moment and (local := datetime.fromisoformat(moment).astimezone()).time() == time():
            return str(local.date() - timedelta(days=end_of_day))
    return moment


def write_csv(file: TextIO, rows: Iterable[Iterable[object]]) -> None:
    """Numbers stay numbers, None is an empty cell, and text stays text."""
    csv.writer(file).writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe marks it as text."""
    if value is None or isinstance(value, Real):
        return value
    text = plain(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_SIGNS) else text
