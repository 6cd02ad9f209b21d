"""Finding people, and each person's page."""

import json
import re
from typing import Any

from flask import Blueprint, Response, g, render_template, request
from flask.typing import ResponseReturnValue

from retinagate.console import forms
from retinagate.console.daemon import ask
from retinagate.console.guards import is_from_script, needs
from retinagate.errors import RetinagateError

page = Blueprint("people", __name__, url_prefix="/people")

PER_PAGE = 50
STATES = {
    "enabled": "Enabled",
    "disabled": "Disabled",
    "expired": "Access has ended",
    "not_enrolled": "No eye yet",
    "card_only": "Card only",
    "no_badge": "No badge",
}


@page.get("")
@needs("users.page")
def every() -> ResponseReturnValue:
    filters = {name: text for name in ("search", "group", "state") if (text := request.args.get(name))}
    asked = dict(filters)
    if re.fullmatch(r"\s*\d+:\d+\s*", asked.get("search", "")):
        asked["badge"] = asked.pop("search")
    offset = max(request.args.get("offset", 0, type=int), 0)
    found = ask("users.page", offset=offset, limit=PER_PAGE, **asked)
    shown = {"found": found, "filters": filters, "offset": offset, "per_page": PER_PAGE}
    if is_from_script():
        return render_template("people_found.html", **shown)
    return render_template("people.html", groups=ask("groups.every"), states=STATES, **shown)


@page.route("/new", methods=["GET", "POST"])
@needs("users.add")
def add() -> ResponseReturnValue:
    if request.method == "POST":
        with forms.showing_refusal():
            limits = forms.changes()
            person = ask("users.add", name=limits.pop("name", ""), limits=limits)
            return forms.done(f"{person['name']} was added.", ".show", person_id=person["id"])
    return _form(None)


@page.get("/<person_id>")
@needs("users.show")
def show(person_id: str) -> ResponseReturnValue:
    try:
        person = ask("users.show", name=person_id)
    except RetinagateError:
        for damaged in ask("users.page", limit=1)["damaged"]:
            if damaged["id"] == person_id:
                return render_template("person_damaged.html", person=damaged)
        raise
    records = ask("log.history", user=person_id, limit=6)["records"]
    return render_template("person.html", person=person, records=records)


@page.route("/<person_id>/edit", methods=["GET", "POST"])
@needs("users.set_limits")
def edit(person_id: str) -> ResponseReturnValue:
    if request.method == "POST":
        with forms.showing_refusal():
            limits = forms.changes()
            name = limits.pop("name", None)
            if limits:
                ask("users.set_limits", name=person_id, limits=limits)
            if name is not None:
                ask("users.rename", name=person_id, new_name=name)
            return forms.done("The changes were saved.", ".show", person_id=person_id)
    return _form(ask("users.show", name=person_id))


@page.post("/<person_id>/enabled")
@needs("users.set_enabled")
def set_enabled(person_id: str) -> ResponseReturnValue:
    person = ask("users.set_enabled", name=person_id, enabled=request.form["enabled"] == "yes")
    state = "enabled" if person["enabled"] else "disabled"
    return forms.done(f"{person['name']} is {state}.", ".show", person_id=person_id)


@page.post("/<person_id>/eyes/<int:eye>/erase")
@needs("eyes.remove")
def erase_eye(person_id: str, eye: int) -> ResponseReturnValue:
    ask("eyes.remove", name=person_id, eye=eye)
    return forms.done("The eye was erased.", ".show", person_id=person_id)


@page.post("/<person_id>/erase")
@needs("users.remove")
def erase(person_id: str) -> ResponseReturnValue:
    ask("users.remove", name=person_id)
    return forms.done("The person was erased.", ".every")


@page.post("/<person_id>/export.html")
@needs("users.export_page")
def export_page(person_id: str) -> ResponseReturnValue:
    return _download(ask("users.export_page", name=person_id), "text/html", "personal-data.html")


@page.post("/<person_id>/export.json")
@needs("users.export")
def export(person_id: str) -> ResponseReturnValue:
    return _download(
        json.dumps(ask("users.export", name=person_id)), "application/json", "personal-data.json"
    )


def _form(person: dict[str, Any] | None) -> ResponseReturnValue:
    refused = "refusal" in g
    before = forms.before() if refused else forms.settings_of(person or {})
    values = before | forms.typed() if refused else before
    shown = render_template(
        "person_form.html", person=person, before=before, values=values, **forms.choices()
    )
    return shown, 400 if refused else 200


def _download(content: str, kind: str, name: str) -> Response:
    return Response(content, mimetype=kind, headers={"Content-Disposition": f"attachment; filename={name}"})
