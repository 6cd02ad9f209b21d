"""Importing a staff list. The browser keeps the file between the preview and the import."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from retinagate.console.daemon import ask_with, uploads
from retinagate.console.guards import MAX_UPLOAD, needs

page = Blueprint("staff", __name__, url_prefix="/import")

SHOWN = 200  # rows, and problems


@page.get("")
@needs("staff.load")
def choose() -> ResponseReturnValue:
    return render_template("import.html", max_bytes=MAX_UPLOAD)


@page.post("")
@needs("staff.load", upload=True)
def load() -> ResponseReturnValue:
    revision = request.form.get("revision")
    result = ask_with(
        list(uploads("list")),
        "staff.load",
        dry_run=revision is None,
        revision=revision,
        dates=request.form.get("dates") or None,
        shown=SHOWN,
    )
    return render_template("import_result.html", result=result, shown=SHOWN)
