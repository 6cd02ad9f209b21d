"""What every request must pass, and what every response carries."""

import os
from collections.abc import Callable
from typing import IO, Any, TypeVar

import flask
from flask import Response, abort, current_app, g, request

from retinagate.console.daemon import ask, may
from retinagate.control.protocol import MAX_FILES

MAX_FORM = 100_000  # bytes
MAX_UPLOAD = 32 * 10**6  # bytes in one request

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

View = TypeVar("View", bound=Callable[..., Any])


class Request(flask.Request):
    def _get_file_stream(self, *_: Any, **__: Any) -> IO[bytes]:
        """An upload stays in memory, and still has a descriptor to pass to the daemon."""
        self.uploads = getattr(self, "uploads", 0) + 1
        if self.uploads > MAX_FILES:
            abort(400, f"A request may hold at most {MAX_FILES} files.")
        return os.fdopen(os.memfd_create("upload"), "w+b")


def needs(call: str | None, *, upload: bool = False) -> Callable[[View], View]:
    """The call without which a route is of no use, or None if it needs no session. Every route has one."""

    def mark(view: View) -> View:
        vars(view).update(call=call, limit=MAX_UPLOAD if upload else MAX_FORM)
        return view

    return mark


def check_request() -> None:
    """Nothing of the body is read until all of this holds."""
    if not current_app.config["ADDRESS"].answers_to(host := request.headers.get("Host", "")):
        abort(400, "The console does not answer to this name. Use the box's address, or add `--host-name`.")
    if request.method not in ("GET", "HEAD") and request.origin != f"{request.scheme}://{host}":
        abort(403, "This request did not come from one of the console's own pages.")
    if request.endpoint in (None, "static"):
        return
    route = vars(current_app.view_functions[request.endpoint])
    request.max_content_length = route["limit"]
    if route["call"]:
        g.me = ask("operators.me")
        if not may(route["call"]):
            abort(403, f"Your role, {g.me['role']}, does not allow this. Ask an admin.")


def finish_response(response: Response) -> Response:
    response.headers.update(HEADERS)
    if request.endpoint != "static":
        response.headers["Cache-Control"] = "no-store"
    while request.input_stream.read(2**16):  # the server would read a refused body in one piece
        pass
    return response


def is_from_script() -> bool:
    return "X-Fragment" in request.headers
