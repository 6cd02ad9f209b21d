"""Puts the pages, the guards and the templates together."""

import secrets
import socket
import threading
import zlib
from pathlib import Path

from flask import Flask, flash, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from retinagate.console import guards, week, wording
from retinagate.console.address import Address
from retinagate.console.daemon import may
from retinagate.console.pages import (
    camera,
    enrol,
    groups,
    history,
    operators,
    overview,
    people,
    screen,
    staff,
)
from retinagate.control.client import NoDaemon
from retinagate.control.protocol import NotPermitted, SignedOut
from retinagate.errors import RetinagateError

PAGES = (overview, enrol, people, staff, groups, history, camera, screen, operators)
TITLES = {
    403: "Not allowed",
    404: "There is no such page",
    413: "That is too large",
    503: "No answer from the door",
}


def build_app(control_socket: Path, address: Address) -> Flask:
    app = Flask(__name__)
    app.request_class = guards.Request
    app.config.update(
        CONTROL_SOCKET=control_socket,
        ADDRESS=address,
        STOPPING=threading.Event(),
        SECRET_KEY=secrets.token_bytes(32),  # so a restart signs everyone out
        # A browser shares its cookies between ports, as with tunnels to two boxes.
        SESSION_COOKIE_NAME=f"retinagate-{zlib.crc32(socket.gethostname().encode()):08x}-{address.port}",
        SESSION_COOKIE_SAMESITE="Strict",
        SESSION_COOKIE_SECURE=address.uses_tls,
        MAX_CONTENT_LENGTH=guards.MAX_FORM,
    )
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters.update(wording.FILTERS)
    app.jinja_env.globals.update(may=may, days_of=week.days_of)
    app.before_request(guards.check_request)
    app.after_request(guards.finish_response)
    app.register_error_handler(RetinagateError, _refused)
    app.register_error_handler(HTTPException, _failed)
    for module in PAGES:
        app.register_blueprint(module.page)
    return app


def _refused(error: RetinagateError) -> ResponseReturnValue:
    if isinstance(error, SignedOut):
        if session.pop("token", None):
            flash(str(error), "note")
        if guards.is_from_script():
            return "", 401
        wanted = request.full_path.rstrip("?") if request.method == "GET" and request.path != "/" else None
        return redirect(url_for("operators.sign_in", next=wanted), 303)
    if isinstance(error, NoDaemon):
        return _page(503, "The door's program is not running. This page tries again by itself.")
    is_fault = error.exit_status == RetinagateError.exit_status
    status = 403 if isinstance(error, NotPermitted) else 500 if is_fault else 400
    return _page(status, str(error))


def _failed(error: HTTPException) -> ResponseReturnValue:
    limit = (request.max_content_length or 0) / 10**6
    words = {404: "Check the address.", 413: f"This page takes at most {limit:g} MB."}
    return _page(error.code or 500, words.get(error.code or 0) or error.description or "")


def _page(status: int, message: str) -> ResponseReturnValue:
    if guards.is_from_script():
        return {"error": wording.sentence(message)}, status
    title = TITLES.get(status, "That did not work")
    frame = "page.html" if "me" in g else "bare.html"
    return render_template("error.html", frame=frame, status=status, title=title, message=message), status
