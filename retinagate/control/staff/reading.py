"""Reads a staff list into a name and settings for each row, and finds each cell that cannot be used."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from retinagate.access.person import clean_name
from retinagate.access.settings import items, parse_limits
from retinagate.control.staff import sheets
from retinagate.control.staff.columns import Header, column_letters, find_header
from retinagate.control.staff.dates import DateOrder, perhaps_swapped, shown_order, to_iso
from retinagate.control.staff.sheets import MAX_ROWS, TOP_ROWS, Flawed, Rows
from retinagate.errors import UsageError

_DATES = ("valid_from", "valid_until")
_NO_END = "9999-12-31"  # as personnel systems write it
_BLANKS = ("", "n/a", "-", "\N{EN DASH}", "\N{EM DASH}")
_TOTAL = re.compile(r"(grand |sub)?totals?\b[\s:\d]*", re.IGNORECASE)
_SPREADSHEET_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|#+)")
_ROUNDED = re.compile(r"\d[.,]?\d*e\+\d+", re.IGNORECASE)
_TOO_WIDE = "it has more cells than the header; name each column, and quote a CSV cell that holds a comma"
_SWAPPED = "the spreadsheet may have swapped day and month, since it left the list's other dates as text"


@dataclass(frozen=True)
class Row:
    number: int  # as a spreadsheet shows it
    name: str | None  # a row for someone who is known by their number needs none
    fields: dict[str, Any]  # an empty cell gives none, and so changes nothing


@dataclass(frozen=True, order=True)
class Problem:
    row: int
    message: str


@dataclass
class StaffList:
    ignored_columns: list[str]
    rows: list[Row] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    doubts: list[Problem] = field(default_factory=list)  # only the operator can say whether these are meant


def read_staff_list(file: BinaryIO, order: DateOrder | None = None) -> StaffList:
    header, rows = _table(sheets.read_bytes(file))
    header.check()
    body, fields = _body(header, rows), header.fields
    width = max(column for column, cell in enumerate(header.cells, 1) if cell.strip())
    unnamed = (n for n, cell in enumerate(header.cells[:width]) if not cell.strip())
    filled = [n for n in unnamed if any(_filled(row[n : n + 1]) for row in body.values())]
    staff = StaffList(header.ignored + [f"column {column_letters(n)}, which has no heading" for n in filled])
    cells = {
        number: {
            name: text for name, cell in zip(fields, row, strict=False) if name and (text := _tidy(cell))
        }
        for number, row in body.items()
    }
    dates = {each[name] for each in cells.values() for name in _DATES if name in each}
    order, swapped = order or shown_order(dates), perhaps_swapped(dates)
    is_table = 2 * sum(_filled(row) > 1 for row in body.values()) >= len(body)
    for number, texts in cells.items():
        row, problems = _row(number, texts, header, order)
        if _filled(body[number][width:]):
            problems = [_TOO_WIDE]
        elif len(body[number]) == 1 < width:
            problems = ["it has only one cell; delete it if it is a note"]
        staff.problems += [Problem(number, each) for each in problems]
        staff.rows += [] if problems else [row]
        if is_table and _filled(body[number]) == 1:
            staff.doubts.append(Problem(number, "it has only one cell, so it may be a heading or a note"))
        for name in (each for each in _DATES if texts.get(each) in swapped):
            staff.doubts.append(Problem(number, f"{header.heading(name)}: {_SWAPPED}"))
    return staff


def _body(header: Header, rows: Rows) -> dict[int, list[str]]:
    """By their numbers, without empty rows, repeated headers and totals."""
    body = {n: row for n, row in enumerate(rows[header.row + 1 :], header.row + 2) if _filled(row)}
    if len(body) > MAX_ROWS:
        raise UsageError(f"A staff list has at most {MAX_ROWS:,} rows; this one has {len(body):,}. Split it.")
    return {
        number: row
        for number, row in body.items()
        if row != header.cells and not _TOTAL.fullmatch(next(filter(None, map(str.strip, row))))
    }


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _table(content: bytes) -> tuple[Header, Rows]:
    if sheets.is_workbook(content):
        tables = sheets.workbook_sheets(content)
        found = {name: header for name, rows in tables.items() if (header := find_header(rows))}
        if len(found) > 1:
            raise UsageError(f"Several sheets look like a staff list: {', '.join(found)}. Hide all but one.")
        for name, header in found.items():
            return header, tables[name]
    else:
        text = sheets.decode(content)
        found = {each: header for each, top in sheets.csv_tops(text).items() if (header := find_header(top))}
        if found:
            delimiter = max(found, key=lambda each: found[each].known)
            return found[delimiter], sheets.csv_rows(text, delimiter)
    raise UsageError(
        f"None of the first {TOP_ROWS} rows is a header. Put one above the people, with `name` and any of "
        "number, badge, group, from, until, schedule, doors, account and card-only."
    )


def _tidy(cell: str) -> str:
    """`="007"` and `'007` are how a spreadsheet is told to keep text as it is."""
    if isinstance(cell, Flawed):
        return cell
    text = re.sub(r"""^="(.*)"$|^'(?=[\d=+@-])(.*)""", r"\1\2", cell.strip())
    return "" if text.lower() in _BLANKS else text


def _row(
    number: int, texts: dict[str, str], header: Header, order: DateOrder | None
) -> tuple[Row, list[str]]:
    fields, problems = dict[str, Any](), dict[str, str]()  # each cause once, with its first column
    for name, text in texts.items():
        try:
            fields |= _cell(name, text, texts.get("facility"), order)
        except UsageError as error:
            problems.setdefault(str(error), header.heading(name))
    parts = [fields.pop(each) for each in ("first_name", "last_name") if each in fields]
    person = fields.pop("name", None) or " ".join(parts) or None
    if not (person or fields.get("number") or problems):
        return Row(number, person, fields), ["it has neither a name nor a number"]
    return Row(number, person, fields), [f"{heading}: {cause}" for cause, heading in problems.items()]


def _cell(name: str, text: str, facility: str | None, order: DateOrder | None) -> dict[str, Any]:
    if isinstance(text, Flawed):
        raise UsageError(text.why)
    if _SPREADSHEET_ERROR.fullmatch(text):
        raise UsageError(f"the spreadsheet shows the error {text} here")
    if name.endswith("name"):
        return {name: clean_name(" ".join(text.split()))}
    if name == "facility":
        return {}
    if text.lower() == "none":
        return parse_limits({name: text})
    if name in _DATES:
        text = to_iso(text, order)
        text = "none" if name == "valid_until" and text.startswith(_NO_END) else text
    elif name == "number":
        text = _whole(text)
    elif name == "badges":
        text = ",".join(_badges(text, facility))
    return parse_limits({name: text})


def _badges(text: str, facility: str | None) -> Iterator[str]:
    if re.search(r"\d,\d+(?![\d:])", text):  # read as two, 3,456 would be the badges of two strangers
        raise UsageError(
            "a comma stands inside a number; take it out, or put a space after it for two badges"
        )
    for each in items(text):
        if ":" in each or not (number := _whole(each)).isdigit():
            yield each
        elif facility:
            yield f"{_whole(facility)}:{number}"
        else:
            raise UsageError("the card has no facility code; write 12:3456, or fill a column `facility code`")


def _whole(number: str) -> str:
    if _ROUNDED.fullmatch(number):
        raise UsageError(
            "the spreadsheet has rounded a long number; format the column as text, and type it again"
        )
    return re.sub(r"^(\d+)[.,]00?$", r"\1", number)
