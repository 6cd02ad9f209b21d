"""The calling end of the control socket. Standard library only: the PAM helper loads it."""

import json
import select
import socket
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from io import BufferedReader
from pathlib import Path
from typing import Any, BinaryIO

from retinagate.control.protocol import (
    MAX_FILES,
    MAX_REQUEST_BYTES,
    YES,
    NotPermitted,
    SignedOut,
    encode,
    nobody_to_ask,
    short_address,
)
from retinagate.errors import RetinagateError, UnusableImage, UsageError


class NoDaemon(RetinagateError):
    """Nothing listens on the control socket."""


def call_daemon(
    socket_path: Path,
    name: str,
    arguments: Mapping[str, Any] | None = None,
    *,
    files: Sequence[BinaryIO] = (),
    say: Callable[[str], None] = lambda text: None,
    confirm: Callable[[str], None] = nobody_to_ask,
    timeout: float | None = None,
    session: str | None = None,
) -> Any:
    """Make one call and return its result. `timeout` bounds each silence of the daemon, in seconds."""
    with closing(converse(socket_path, name, arguments, files, session, timeout)) as messages:
        while "result" not in (message := next(messages)):
            if "say" in message:
                say(message["say"])
            else:
                confirm(message["ask"])
        return message["result"]


def converse(
    socket_path: Path,
    name: str,
    arguments: Mapping[str, Any] | None = None,
    files: Sequence[BinaryIO] = (),
    session: str | None = None,
    timeout: float | None = None,
    tick: float | None = None,
) -> Generator[dict[str, Any], None, None]:
    """Each `say` and `ask`, and last the `result`. Going on after an `ask` agrees, and closing hangs up.

    With `tick`, an empty message comes after each silence of so many seconds, and no silence is too long.
    """
    fields = {"call": name, "arguments": dict(arguments or {})}
    request = encode(fields if session is None else fields | {"session": session})
    if len(request) > MAX_REQUEST_BYTES or len(files) > MAX_FILES:
        raise UsageError(f"A command takes at most {MAX_FILES} files and {MAX_REQUEST_BYTES} bytes of text.")
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(timeout)
        _connect(connection, socket_path)
        connection_lines = connection.makefile("rb")
        with connection_lines:
            _send(connection, request, files)
            while True:
                while tick and _is_silent(connection, connection_lines, tick):
                    yield {}
                if not (message := _receive(connection_lines)).keys() & {"say", "ask"}:
                    break
                yield message
                if "ask" in message:
                    _send(connection, YES, ())
    if "error" in message:
        raise _error_from(message)
    yield message


def _connect(connection: socket.socket, path: Path) -> None:
    try:
        with short_address(path) as address:
            connection.connect(address)
    except (FileNotFoundError, ConnectionRefusedError):
        raise NoDaemon("The daemon is not running. Start it with `retinagate run`.") from None
    except PermissionError:
        raise NotPermitted(f"You may not open {path}. Run this as root or as the daemon's user.") from None
    except OSError as error:
        raise RetinagateError(f"The daemon does not answer on {path}: {error}.") from None


def _send(connection: socket.socket, request: bytes, files: Sequence[BinaryIO]) -> None:
    try:
        sent = socket.send_fds(connection, [request], [file.fileno() for file in files])
        if sent < len(request):
            connection.sendall(request[sent:])
    except (BrokenPipeError, ConnectionResetError):
        pass  # a daemon that hangs up at once has left its reason to be read


def _is_silent(connection: socket.socket, lines: BufferedReader, seconds: float) -> bool:
    timeout = connection.gettimeout()
    connection.setblocking(False)  # the next line may be in the buffer already
    try:
        return not (lines.peek(1) or select.select([connection], [], [], seconds)[0])
    except ConnectionError:
        return False
    finally:
        connection.settimeout(timeout)


def _receive(lines: BinaryIO) -> dict[str, Any]:
    try:
        line = lines.readline()
    except TimeoutError:
        raise RetinagateError("The daemon did not answer in time.") from None
    except ConnectionError:
        line = b""
    if not line.endswith(b"\n"):
        raise RetinagateError("The daemon stopped before it answered. Check whether the change was made.")
    message: dict[str, Any] = json.loads(line)
    return message


def _error_from(message: dict[str, Any]) -> RetinagateError:
    if message["exit_status"] == UnusableImage.exit_status:
        return UnusableImage(message["error"], message["code"])
    if message["exit_status"] == UsageError.exit_status:
        kinds: dict[object, type[UsageError]] = {each.code: each for each in (NotPermitted, SignedOut)}
        return kinds.get(message.get("code"), UsageError)(message["error"])
    error = RetinagateError(message["error"])
    error.exit_status = message["exit_status"]
    return error
