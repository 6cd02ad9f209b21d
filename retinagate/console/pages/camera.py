"""Aiming and focusing, and the dirt on the lens."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from retinagate.console import streaming
from retinagate.console.daemon import ask, follow
from retinagate.console.guards import needs

page = Blueprint("camera", __name__, url_prefix="/camera")

SECONDS = 120  # so that a forgotten page gives the camera back to the door


@page.get("")
@needs("view.lens")
def show() -> ResponseReturnValue:
    return render_template("camera.html", lens=ask("view.lens"), status=ask("health.status"), seconds=SECONDS)


@page.post("/live")
@needs("view.live")
def live() -> ResponseReturnValue:
    return streaming.relay(follow("view.live", seconds=SECONDS))
