"""The serving end of the control socket: a thread to a client, so that one that stalls delays nobody."""

import fcntl
import json
import logging
import os
import select
import socket
import struct
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, BinaryIO

from retinagate.control.protocol import MAX_FILES, MAX_REQUEST_BYTES, YES, Caller, encode, short_address
from retinagate.errors import CallerGone, RetinagateError, UsageError

log = logging.getLogger(__name__)

REQUEST_SECONDS = 3.0  # for the whole request to arrive
QUESTION_SECONDS = 300.0  # for a person to answer
ANSWER_SECONDS = 30.0  # for the client to take one line
# Counted apart, so that other users cannot crowd the operator out.
TRUSTED_CLIENTS = 64
CONSOLE_CLIENTS = 32
OTHER_CLIENTS = 8

Handler = Callable[[Caller, str, Mapping[str, Any]], Any]


class ControlServer:
    """Bind only while holding the store's lock: that is what makes a leftover socket safe to replace."""

    def __init__(self, path: Path, handler: Handler, console_uid: int | None = None) -> None:
        self._path = path
        self._handler = handler
        self._console_uid = console_uid
        self._other_places = threading.Semaphore(OTHER_CLIENTS)
        self._places = {console_uid: threading.Semaphore(CONSOLE_CLIENTS)}
        self._places |= dict.fromkeys((0, os.geteuid()), threading.Semaphore(TRUSTED_CLIENTS))
        self._clients: list[threading.Thread] = []
        self._listener = socket.socket(socket.AF_UNIX)
        path.parent.mkdir(exist_ok=True)
        path.unlink(missing_ok=True)
        with short_address(path) as address:
            self._listener.bind(address)
        path.chmod(0o666)  # anyone may connect; the kernel tells us who did
        self._listener.listen(128)
        self._listener.settimeout(0.2)

    def accept_next(self) -> None:
        try:
            connection, _ = self._listener.accept()
        except TimeoutError:
            return
        _, uid, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        places = self._places.get(uid, self._other_places)
        if not places.acquire(blocking=False):
            with connection, suppress(OSError):
                busy = _failure(RetinagateError("The daemon is serving too many commands. Try again."))
                connection.send(encode(busy), socket.MSG_DONTWAIT)
            return
        client = threading.Thread(target=self._serve, args=(connection, uid, places), daemon=True)
        self._clients = [each for each in self._clients if each.is_alive()] + [client]
        client.start()

    def close(self, grace: float = 2.0) -> None:
        with suppress(OSError):  # the disk may be read-only
            self._path.unlink()
        self._listener.close()
        deadline = time.monotonic() + grace
        for client in self._clients:
            client.join(max(0.0, deadline - time.monotonic()))

    def _serve(self, connection: socket.socket, uid: int, places: threading.Semaphore) -> None:
        try:
            with connection, suppress(CallerGone):
                _send(connection, self._answer(connection, uid))
        finally:
            places.release()

    def _answer(self, connection: socket.socket, uid: int) -> dict[str, Any]:
        trusted, is_console = uid in (0, os.geteuid()), uid == self._console_uid
        try:
            with ExitStack() as open_files:
                line, files = _read_request(connection, open_files, MAX_FILES if trusted or is_console else 0)
                name, arguments, session = _parse(line)
                caller = Caller(
                    uid,
                    trusted,
                    files,
                    say=lambda text: _send(connection, {"say": text}),
                    is_gone=lambda: _has_hung_up(connection),
                    confirm=lambda question: _confirm(connection, question),
                    is_console=is_console,
                    session=session,
                )
                return {"result": self._handler(caller, name, arguments)}
        except RetinagateError as error:
            return _failure(error)
        except OSError as error:
            return _failure(RetinagateError(f"The command failed: {error.strerror or error}."))
        except Exception:
            log.exception("A command failed")
            return _failure(RetinagateError("The command failed inside the daemon. Its log has the details."))


def _read_request(
    connection: socket.socket, open_files: ExitStack, max_files: int
) -> tuple[bytes, list[BinaryIO]]:
    deadline = time.monotonic() + REQUEST_SECONDS
    line, files = b"", list[BinaryIO]()
    while not line.endswith(b"\n"):
        connection.settimeout(max(0.001, deadline - time.monotonic()))
        try:
            part, descriptors, _, _ = socket.recv_fds(connection, MAX_REQUEST_BYTES, max_files - len(files))
        except TimeoutError:
            raise UsageError(f"The request did not arrive within {REQUEST_SECONDS:.0f} s.") from None
        files += [open_files.enter_context(_adopt(descriptor)) for descriptor in descriptors]
        if not part:
            raise UsageError("The request must end with a newline.")
        line += part
        if len(line) > MAX_REQUEST_BYTES:
            raise UsageError(f"A request may have at most {MAX_REQUEST_BYTES} bytes.")
    return line, files


def _adopt(descriptor: int) -> BinaryIO:
    access = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE
    if access == os.O_RDONLY:
        return open(descriptor, "rb")
    return open(descriptor, "wb") if access == os.O_WRONLY else open(descriptor, "r+b")


def _parse(line: bytes) -> tuple[str, dict[str, Any], str | None]:
    with suppress(ValueError, RecursionError):
        match json.loads(line):
            case {"call": str(name), "arguments": dict(arguments), "session": str(session)}:
                return name, arguments, session
            case {"call": str(name), "arguments": dict(arguments), **rest} if "session" not in rest:
                return name, arguments, None
    raise UsageError("A request is one line of JSON with `call` and `arguments`.")


def _send(connection: socket.socket, message: dict[str, Any]) -> None:
    try:
        connection.settimeout(ANSWER_SECONDS)
        connection.sendall(encode(message))
    except OSError:
        raise CallerGone("The client stopped listening.") from None


def _confirm(connection: socket.socket, question: str) -> None:
    _send(connection, {"ask": question})
    connection.settimeout(QUESTION_SECONDS)
    with suppress(OSError):
        if connection.recv(len(YES)) == YES:
            return
    raise UsageError(f"Nothing was changed: nobody agreed within {QUESTION_SECONDS:.0f} s.")


def _has_hung_up(connection: socket.socket) -> bool:
    poll = select.poll()
    poll.register(connection, select.POLLHUP)
    return bool(poll.poll(0))


def _failure(error: RetinagateError) -> dict[str, Any]:
    return {"error": str(error), "exit_status": error.exit_status, "code": getattr(error, "code", None)}
