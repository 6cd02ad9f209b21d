"""Finds a staff list's header, and what each of its columns holds."""

import difflib
import re
from dataclasses import dataclass

from retinagate.access.person import name_key
from retinagate.control.staff.sheets import TOP_ROWS, Rows
from retinagate.errors import UsageError

# The first heading of each is the option of `users set`. Case, spaces and punctuation do not count.
_HEADINGS = {
    "name": "name, full name, employee name, staff name, person",
    "first_name": "first name, given name, given names, forename",
    "last_name": "last name, surname, family name",
    "number": "number, employee number, employee no, employee id, staff number, staff no, staff id, "
    "personnel number, personnel no",
    "badges": "badge, badges, badge number, badge no, badge id, card, cards, card number, card no, card id",
    "facility": "facility, facility code, site code",
    "groups": "group, groups, access group, access groups",
    "card_only": "card only",
    "valid_from": "from, valid from, start, start date, first day, date from, from date",
    "valid_until": "until, valid until, to, valid to, end, end date, last day, expires, expiry, "
    "expiry date, expiration, expiration date, valid through, date to, to date, contract end, leaving date, "
    "termination date",
    "schedule": "schedule",
    "doors": "doors, door",
    "account": "account, login",
}
_NAMES = ("name", "first_name", "last_name")


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", name_key(re.sub(r"\(.*?\)", "", heading[:200])))


def column_letters(column: int) -> str:
    """As a spreadsheet names it, counted from 0."""
    return (column_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


_FIELDS = {_key(each): field for field, headings in _HEADINGS.items() for each in headings.split(",")}


@dataclass(frozen=True)
class Header:
    row: int  # counted from 0
    cells: list[str]

    @property
    def fields(self) -> list[str | None]:
        """For each column."""
        return [_FIELDS.get(_key(cell)) for cell in self.cells]

    @property
    def known(self) -> int:
        return sum(map(bool, self.fields))

    @property
    def ignored(self) -> list[str]:
        return [
            cell.strip()
            for cell, field in zip(self.cells, self.fields, strict=True)
            if cell.strip() and not field
        ]

    def heading(self, field: str) -> str:
        return self.cells[self.fields.index(field)].strip()

    def check(self) -> None:
        """A limit in a column that is not read would admit people without it."""
        fields, where = self.fields, f"The header in row {self.row + 1}"
        for field in filter(None, fields):
            if fields.count(field) > 1:
                twice = " and ".join(
                    repr(c) for c, each in zip(self.cells, fields, strict=True) if each == field
                )
                raise UsageError(f"{where} has {twice}, which mean the same. Rename or delete one.")
        for cell in self.ignored:
            near = difflib.get_close_matches(_key(cell), _FIELDS, n=1, cutoff=0.85)
            if near and (field := _FIELDS[near[0]]) not in fields:
                meant = _HEADINGS[field].partition(",")[0]
                raise UsageError(
                    f"{where} has {cell!r}. If that means `{meant}`, write so; if not, delete it."
                )
        names = {field for field in fields if field in _NAMES}
        if len(names - {"name"}) == 1:  # "Name" beside "First name" is the last name, or may be the whole
            raise UsageError(f"{where} has half a name. Give `name`, or both `first name` and `last name`.")


def find_header(rows: Rows) -> Header | None:
    """The row near the top that names the most columns, among them a name or a number."""
    candidates = (Header(number, cells) for number, cells in enumerate(rows[:TOP_ROWS]))
    headers = (each for each in candidates if {*_NAMES, "number"} & set(each.fields))
    return max(headers, key=lambda each: each.known, default=None)
