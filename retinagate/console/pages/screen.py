"""The screen at the door. It needs no session, names nobody, and is served to the box itself only."""

from flask import Blueprint, abort, current_app, render_template, request
from flask.typing import ResponseReturnValue

from retinagate.console.daemon import ask_without_session
from retinagate.console.guards import needs

page = Blueprint("screen", __name__, url_prefix="/screen")

PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Real-IP", "Via")


@page.before_request
def require_this_box() -> None:
    is_relayed = any(name in request.headers for name in PROXY_HEADERS)
    if is_relayed or not current_app.config["ADDRESS"].is_this_box(request.remote_addr or ""):
        abort(403, "The door's screen is shown only on the box's own display.")


@page.get("")
@needs(None)
def show() -> ResponseReturnValue:
    return render_template("screen.html")


@page.get("/notices")
@needs(None)
def notices() -> ResponseReturnValue:
    return dict(ask_without_session("door.screen", seen=request.args.get("seen", type=int)))
