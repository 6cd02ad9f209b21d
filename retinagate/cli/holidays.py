"""`holidays`: days on which people with a schedule are kept out."""

from typing import Annotated, Any

import typer

from retinagate.cli.connection import ask
from retinagate.cli.options import Json
from retinagate.cli.output import report, table

app = typer.Typer(
    name="holidays", help="Keep people with a schedule out on certain days.", no_args_is_help=True
)

First = Annotated[str, typer.Argument(metavar="DATE", help="Such as 2030-12-25.")]
Last = Annotated[str | None, typer.Argument(metavar="[LAST_DATE]", help="For several days in a row.")]


@app.command()
def add(first: First, last: Last = None, as_json: Json = False) -> None:
    """Add a holiday. On it, a schedule admits only if it names `holidays`."""
    holiday = ask("holidays.add", first=first, last=last)
    report(holiday, as_json, f"Added the holiday {_span(holiday)}{', which is past' * holiday['past']}.")


@app.command("list")
def list_holidays(as_json: Json = False) -> None:
    """List the holidays."""
    holidays = ask("holidays.every")
    rows = [(each["first"], each["last"], each["days"], "past" * each["past"]) for each in holidays]
    report(
        holidays, as_json, table(("First", "Last", "Days", ""), rows) if rows else "There are no holidays."
    )


@app.command()
def remove(first: First, last: Last = None, as_json: Json = False) -> None:
    """Remove the holiday that begins on DATE, or take days out of a longer one."""
    days = ask("holidays.remove", first=first, last=last)
    report(days, as_json, f"No longer a holiday: {_span(days)}.")


def _span(holiday: dict[str, Any]) -> str:
    return " to ".join(dict.fromkeys((holiday["first"], holiday["last"])))
