"""`watch`: what the lamps say, in words, for a screen beside the door."""

import json
import time
from contextlib import suppress
from datetime import UTC, datetime

import typer

from retinagate.access.clock import iso
from retinagate.cli.options import Json, current_config
from retinagate.control.client import call_daemon
from retinagate.errors import RetinagateError, UsageError
from retinagate.text import plain

app = typer.Typer()

RECONNECT = 0.5  # s
COLOURS = {
    "granted": "green",
    "denied": "red",
    "fault": "red",
    "retry": "yellow",
    "hold_still": "yellow",
    "guide": "yellow",
    "step_back": "yellow",
    "login": "red",
    "lockdown": "red",
    "locked_out": "red",
    "out_of_service": "red",
}


@app.command()
def watch(as_json: Json = False) -> None:
    """Show what the door tells the person in front of it. Needs no broker."""
    socket_path, shown = current_config().socket_path, {"message": ""}

    def show(notice: dict[str, str]) -> None:
        if "id" in notice or notice["message"] != shown["message"]:
            shown.update(notice)
            typer.echo(json.dumps(notice) if as_json else _line(notice))

    with suppress(KeyboardInterrupt):
        while True:  # an unattended screen must outlive a restart of the daemon
            try:
                call_daemon(socket_path, "door.watch", say=lambda text: show(json.loads(text)))
            except RetinagateError as error:
                if error.exit_status == UsageError.exit_status:
                    raise
            show({"time": iso(datetime.now(UTC)), "signal": "fault", "message": "The door is not running."})
            time.sleep(RECONNECT)


def signal_word(signal: str) -> str:
    return typer.style(f"{signal.replace('_', ' ').upper():<10}", COLOURS.get(signal), bold=True)


def _line(notice: dict[str, str]) -> str:
    name = f"{plain(notice['user'])}: " if "user" in notice else ""
    guided = notice["signal"] == "hold_still" and notice.get("hint", "hold_still") != "hold_still"
    word = "guide" if guided else notice["signal"]
    return f"{notice['time'][11:19]}Z  {signal_word(word)}  {name}{notice['message']}"
