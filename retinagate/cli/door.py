"""`door`: opening, lockdown and claims."""

import sys
from enum import StrEnum
from typing import Annotated

import typer

from retinagate.access.decision import Outcome, Reason
from retinagate.cli.connection import ask, ask_daemon
from retinagate.cli.options import Json, one_of
from retinagate.cli.output import report
from retinagate.errors import RetinagateError

app = typer.Typer(name="door", help="Open the door, lock it down, or claim a name.", no_args_is_help=True)


class Switch(StrEnum):
    ON = "on"
    OFF = "off"


@app.command("open")
def open_once(as_json: Json = False) -> None:
    """Open the door once, for a visitor. It is audited, and a lockdown overrides it."""
    _report_decision(ask_daemon("door.open_once"), as_json)


def _report_decision(decision: dict[str, str], as_json: bool, granted: str = "Opened.") -> None:
    reason = Reason(decision["reason"])
    if reason.outcome is Outcome.GRANTED:
        report(decision, as_json, granted)
        return
    report(decision, as_json, f"Not opened. {reason.message} {reason.remedy}")
    raise typer.Exit(1 if reason.outcome is Outcome.DENIED else RetinagateError.exit_status)


@app.command()
def lockdown(
    switch: Annotated[Switch, typer.Argument(parser=one_of(Switch), metavar="on|off")], as_json: Json = False
) -> None:
    """Deny everyone, also after a restart, or lift that."""
    result = ask("door.lockdown", on=switch is Switch.ON)
    report(
        result, as_json, "Lockdown is on: everyone is denied." if result["lockdown"] else "Lockdown is off."
    )


@app.command()
def claim(
    name: Annotated[str | None, typer.Argument()] = None,
    badge: Annotated[
        str | None,
        typer.Option(metavar="FACILITY:NUMBER", help="In place of a name. `-` reads it from standard input."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Say who looks into the camera next, as a card reader does."""
    result = ask_daemon("door.claim", name=name, badge=sys.stdin.readline() if badge == "-" else badge)
    if "decision" in result:
        _report_decision(result["decision"], as_json, "Granted by card alone.")
        return
    report(result, as_json, f"Look into the camera within {result['valid_seconds']:.0f} s.")
