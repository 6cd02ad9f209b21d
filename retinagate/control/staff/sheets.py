"""The cells of a CSV file or an xlsx workbook, as text."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import TYPE_CHECKING, BinaryIO, Self

from retinagate.errors import UsageError

if TYPE_CHECKING:
    from openpyxl.cell.cell import Cell, MergedCell
    from openpyxl.worksheet.worksheet import Worksheet

MAX_BYTES = 10 * 10**6
MAX_UNPACKED_BYTES = 25 * 10**6  # of a workbook
MAX_ROWS = 20_000
MAX_COLUMNS = 200
TOP_ROWS = 50  # among which the header must be

Rows = list[list[str]]

_DELIMITERS = ",;\t|"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_SAVE_AS = "Save the list as an Excel workbook (.xlsx) or as CSV UTF-8."


class Flawed(str):
    """A workbook's cell whose text is not what its writer means."""

    why: str

    def because(self, why: str) -> Self:
        self.why = why
        return self


def read_bytes(file: BinaryIO) -> bytes:
    if len(content := file.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise UsageError(f"A staff list has at most {MAX_BYTES // 10**6} MB. Split it.")
    if content.startswith(_OLD_EXCEL):
        raise UsageError(f"This is an old or password-protected Excel file. {_SAVE_AS}")
    return content


def is_workbook(content: bytes) -> bool:
    return content.startswith(b"PK\x03\x04")


def decode(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UsageError(f"Line {line} is not UTF-8 text. {_SAVE_AS}") from None


def csv_tops(text: str) -> dict[str, Rows]:
    """The first rows, as each delimiter would split them."""
    top = text[: csv.field_size_limit()]
    return {each: list(islice(_reader(top, each, strict=False), TOP_ROWS)) for each in _DELIMITERS}


def csv_rows(text: str, delimiter: str) -> Rows:
    rows: Rows = []
    try:
        for row in _reader(text, delimiter, strict=True):
            rows.append(row)  # one at a time, so that an error knows its row
    except csv.Error as error:
        raise UsageError(f"Row {len(rows) + 1} cannot be read: {error}. Check its quotation marks.") from None
    return rows


def _reader(text: str, delimiter: str, *, strict: bool) -> Iterator[list[str]]:
    return csv.reader(
        io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True, strict=strict
    )


def workbook_sheets(content: bytes) -> dict[str, Rows]:
    """The sheets that are not hidden, by name."""
    import openpyxl  # slow to load, and most lists are CSV

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive, warnings.catch_warnings(action="ignore"):
            if sum(each.file_size for each in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise UsageError("The workbook is too large. Copy the staff list into one of its own.")
            book = results = openpyxl.load_workbook(io.BytesIO(content), keep_links=False)
            if any(cell.data_type == "f" for sheet in book.worksheets for cell in sheet._cells.values()):
                results = openpyxl.load_workbook(io.BytesIO(content), data_only=True, keep_links=False)
    except UsageError:
        raise
    except Exception:  # openpyxl passes on whatever its zip and XML parsers raise
        raise UsageError(f"This file is damaged, or is no xlsx workbook. {_SAVE_AS}") from None
    visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
    return {sheet.title: _sheet_rows(sheet, results[sheet.title]) for sheet in visible}


def _sheet_rows(sheet: "Worksheet", results: "Worksheet") -> Rows:
    """`results` is the same sheet, with each formula's stored result in its place."""
    hidden = {number for number, row in sheet.row_dimensions.items() if row.hidden}
    # Only the cells that exist: a colour on a whole column makes a sheet a million rows long.
    cells = {
        place: text
        for place, cell in sheet._cells.items()
        if cell.value is not None and (text := _content(results._cells[place], is_hidden=place[0] in hidden))
    }
    height, width = (max((place[axis] for place in cells), default=0) for axis in (0, 1))
    if height > 2 * MAX_ROWS or width > MAX_COLUMNS:
        raise UsageError(f"A staff list has at most {MAX_ROWS:,} rows and {MAX_COLUMNS} columns. Split it.")
    for merged in sheet.merged_cells.ranges:  # a group written once beside all its members
        for row in range(merged.min_row + 1, min(merged.max_row, height) + 1):
            cells[row, merged.min_col] = cells.get((merged.min_row, merged.min_col), "")
    return [[cells.get((row, column), "") for column in range(1, width + 1)] for row in range(1, height + 1)]


def _content(cell: "Cell | MergedCell", *, is_hidden: bool) -> str:
    if cell.value is None and cell.data_type == "n":  # a formula whose result is empty has the type of text
        return Flawed("=").because("its formula has no stored result; save the file from a spreadsheet")
    if not (text := _text(cell.value, cell.number_format)):
        return ""
    if is_hidden:
        return Flawed(text).because("the row is hidden or filtered out; show it, or delete it")
    if cell.font.strike:
        return Flawed(text).because("it is struck through; delete it, or take the line off")
    if isinstance(cell.value, time | timedelta):  # what a spreadsheet makes of the badge 12:345, for good
        return Flawed(text).because("it became a time of day; format the column as text, and type it again")
    return text


def _text(value: object, number_format: str) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int() | float() if value == int(value):
            return str(int(value)).zfill(len(number_format) if re.fullmatch("0+", number_format) else 0)
        case datetime() | date():
            return value.isoformat()
    return str(value)
