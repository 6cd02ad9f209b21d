"""Enrolling, at the camera or from pictures."""

from typing import Any

from flask import Blueprint, abort, render_template, request, url_for
from flask.typing import ResponseReturnValue

from retinagate.console import forms, streaming
from retinagate.console.daemon import ask, follow, uploads
from retinagate.console.guards import MAX_UPLOAD, needs

page = Blueprint("enrol", __name__, url_prefix="/enrol")

SECONDS = 120  # for one eye, with someone who has never done it
SUGGESTIONS = 5


@page.get("")
@needs("eyes.enroll")
def show() -> ResponseReturnValue:
    person_id = request.args.get("person")
    return render_template(
        "enrol.html",
        person=person_id and ask("users.show", name=person_id),
        eye=request.args.get("eye", type=int),
        groups=forms.choices()["groups"],
        max_bytes=MAX_UPLOAD,
    )


@page.get("/known")
@needs("eyes.enroll")
def known() -> ResponseReturnValue:
    """So that nobody who is on the list already is entered twice."""
    search = request.args.get("search", "").strip()
    people = ask("users.page", search=search, limit=SUGGESTIONS)["people"] if len(search) > 1 else []
    return render_template("enrol_known.html", people=people)


@page.post("")
@needs("eyes.enroll", upload=True)
def run() -> ResponseReturnValue:
    pictures = uploads("pictures")
    messages = follow(
        "eyes.enroll",
        list(pictures),
        labels=list(pictures.values()),
        consent="consent" in request.form,
        timeout=SECONDS,
        events=True,
        **_whose(),
    )
    return streaming.relay(messages, _summary)


@page.post("/agree")
@needs("eyes.enroll")
def agree() -> ResponseReturnValue:
    if not streaming.agree(request.form["question"]):
        abort(400, "That question is no longer open.")
    return "", 204


def _whose() -> dict[str, Any]:
    if not (person_id := request.form.get("person")):
        limits = forms.changes()
        return {"name": limits.pop("name", ""), "limits": limits}
    person, eye = ask("users.show", name=person_id), request.form.get("eye", 0, type=int)
    mode = "replace_eye" if eye else "add_eye" if person["eyes"] else "new"
    return {"name": person["number"] or person["name"], "mode": mode, "eye": eye}


def _summary(enrolled: dict[str, Any]) -> dict[str, Any]:
    return {
        "url": url_for("people.show", person_id=enrolled["id"]),
        "eyes": len(ask("users.show", name=enrolled["id"])["eyes"]),
        **{name: enrolled[name] for name in ("id", "name", "quality", "tested", "left_out")},
    }
