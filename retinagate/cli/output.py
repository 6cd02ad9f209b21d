"""How commands print. Nothing here reads markup, so a name is always shown as it was typed."""

import csv
import json
import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, time, timedelta
from numbers import Real
from typing import Any, TextIO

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


def report(result: Any, as_json: bool, text: str | Iterable[str]) -> None:
    """Print `result` as JSON, or else `text`: one line, or several."""
    if as_json:
        print(json.dumps(result))
    else:
        for line in [text] if isinstance(text, str) else text:
            print(plain(line))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def as_typed(moment: str | None, *, end_of_day: bool = False) -> str | None:
    """A limit at midnight is shown as the first or last day of access."""
    with suppress(OverflowError, ValueError):
        if moment and (local := datetime.fromisoformat(moment).astimezone()).time() == time():
            return str(local.date() - timedelta(days=end_of_day))
    return moment


def tell(text: str) -> None:
    """Progress and prompts go to standard error, which leaves standard output to the result."""
    print(plain(text), file=sys.stderr, flush=True)


def write_csv(file: TextIO, rows: Iterable[Iterable[object]]) -> None:
    """Numbers stay numbers, None is an empty cell, and text stays text."""
    csv.writer(file).writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe marks it as text."""
    if value is None or isinstance(value, Real):
        return value
    text = plain(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_SIGNS) else text


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """Aligned lines for `report`. Rich's tables take seconds for 10,000 rows."""
    return _aligned([headings, *rows])


def fields(values: Mapping[str, object]) -> list[str]:
    """A label and its value on each line."""
    return _aligned(list(values.items()))


def _aligned(rows: Sequence[Sequence[object]]) -> list[str]:
    from rich.cells import cell_len

    cells = [["-" if value is None else plain(value) for value in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in cells
    ]
