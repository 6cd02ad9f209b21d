"""How commands print. Nothing here reads markup, so a name is always shown as it was typed."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from retinagate.text import plain


def report(result: Any, as_json: bool, text: str | Iterable[str]) -> None:
    """Print `result` as JSON, or else `text`: one line, or several."""
    if as_json:
        print(json.dumps(result))
    else:
        for line in [text] if isinstance(text, str) else text:
            print(plain(line))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def tell(text: str) -> None:
    """Progress and prompts go to standard error, which leaves standard output to the result."""
    print(plain(text), file=sys.stderr, flush=True)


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
