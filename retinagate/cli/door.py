"""`door`: opening, lockdown and claims."""

import sys
from typing import Annotated

import typer

from retinagate.access.decision import Outcome, Reason
from retinagate.cli.connection import ask, ask_daemon
from retinagate.cli.options import Json, OnOrOff, Switch
from retinagate.cli.output import report
from retinagate.errors import RetinagateError

app = typer.Typer(name="door", help="Open the door, lock it down, or claim a name.", no_args_is_help=True)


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
def lockdown(switch: OnOrOff, as_json: Json = False) -> None:
    """Deny everyone at this box, also after a restart, or lift that."""
    result = ask("door.lockdown", on=switch is Switch.ON)
    lines = ["Lockdown is on: everyone is denied at this box." if switch is Switch.ON else "Lockdown is off."]
    if result["site_lockdown"]:
        if switch is Switch.OFF:
            lines = ["This box's own lockdown is off, but everyone is still denied."]
        lines.append(f"The whole site is locked down, until `site lockdown off` at {result['station']}.")
    elif result["station"] and switch is Switch.ON:
        lines.append(
            f"This is for this box only. For every door, run `site lockdown on` at {result['station']}."
        )
    report(result, as_json, lines)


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
