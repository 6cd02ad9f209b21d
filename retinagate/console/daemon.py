"""Calls the daemon as the operator whose request this is."""

from collections.abc import Generator, Sequence
from typing import Any, BinaryIO, cast

from flask import current_app, flash, g, request, session

from retinagate.control.client import call_daemon, converse

PATIENCE = 120.0  # s for which the daemon may be silent, as in a large import
TICK = 0.25  # s; only a write shows that a browser has left, so a silent call is interrupted for one
MAX_NOTE = 400  # characters; notes wait in the cookie for the next page


def ask(call: str, /, **arguments: Any) -> Any:
    return ask_with((), call, **arguments)


def ask_with(files: Sequence[BinaryIO], call: str, /, **arguments: Any) -> Any:
    """What the daemon says meanwhile appears on the next page."""
    return call_daemon(
        current_app.config["CONTROL_SOCKET"],
        call,
        arguments,
        files=files,
        say=_note,
        timeout=PATIENCE,
        session=_token(),
    )


def follow(
    call: str, /, files: Sequence[BinaryIO] = (), **arguments: Any
) -> Generator[dict[str, Any], None, None]:
    return converse(current_app.config["CONTROL_SOCKET"], call, arguments, files, _token(), PATIENCE, TICK)


def ask_without_session(call: str, /, **arguments: Any) -> Any:
    return call_daemon(current_app.config["CONTROL_SOCKET"], call, arguments, timeout=PATIENCE)


def may(call: str) -> bool:
    """Only for what a page offers. The daemon checks each call itself."""
    return call in g.me["calls"]


def uploads(field: str) -> dict[BinaryIO, str]:
    """Each file, and its name."""
    return {
        cast(BinaryIO, each.stream): each.filename for each in request.files.getlist(field) if each.filename
    }


def _token() -> str:
    """Never None, with which a console that root started would act as root."""
    return str(session.get("token", ""))


def _note(text: str) -> None:
    if sum(len(each) for _, each in session.get("_flashes", ())) < 3 * MAX_NOTE:
        flash(text[:MAX_NOTE], "note")
