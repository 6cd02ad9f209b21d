"""Groups with their weeks, and holidays."""

from flask import Blueprint, abort, g, render_template, request
from flask.typing import ResponseReturnValue

from retinagate.access.person import name_key
from retinagate.access.schedule import Schedule
from retinagate.console import forms
from retinagate.console.daemon import ask
from retinagate.console.guards import needs
from retinagate.console.week import days_of
from retinagate.errors import UsageError

page = Blueprint("groups", __name__)


@page.get("/groups")
@needs("groups.every")
def every() -> ResponseReturnValue:
    shown = render_template("groups.html", groups=ask("groups.every"), holidays=ask("holidays.every"))
    return shown, 400 if "refusal" in g else 200


@page.route("/groups/edit", methods=["GET", "POST"])
@needs("groups.set_limits")
def edit() -> ResponseReturnValue:
    """Without `name`, a new group."""
    groups, name = {name_key(each["name"]): each for each in ask("groups.every")}, request.args.get("name")
    group = groups.get(name_key(name)) or abort(404) if name else None
    if request.method == "GET":
        before = values = forms.settings_of(group or {})
    else:
        before, values = forms.before(), forms.typed()
        with forms.showing_refusal():
            changes = forms.changes()
            if not group and name_key(values["name"]) in groups:
                raise UsageError(f"There is a group {values['name']!r} already.")
            given = values if group and group["conflict"] else changes  # a conflict ends only with both
            limits = {each: given.get(each) for each in ("schedule", "doors")}
            saved = ask("groups.set_limits", name=name or values["name"], **limits)
            return forms.done(f"The group {saved['name']} was saved.", ".every")
    doors = forms.choices()["doors"]
    shown = render_template("group_form.html", group=group, before=before, values=values, doors=doors)
    return shown, 400 if "refusal" in g else 200


@page.post("/groups/remove")
@needs("groups.remove")
def remove() -> ResponseReturnValue:
    with forms.showing_refusal():
        return forms.done(
            f"The group {ask('groups.remove', name=request.form['name'])['name']} was removed.", ".every"
        )
    return every()


@page.get("/week")
@needs("groups.every")
def week() -> ResponseReturnValue:
    """The grid of a schedule that is being typed."""
    return {"days": days_of(Schedule.parse(request.args.get("schedule", "")).text)}


@page.post("/holidays/add")
@needs("holidays.add")
def add_holiday() -> ResponseReturnValue:
    with forms.showing_refusal():
        ask("holidays.add", first=request.form["first"], last=request.form.get("last") or None)
        return forms.done("The holiday was added.", ".every")
    return every()


@page.post("/holidays/remove")
@needs("holidays.remove")
def remove_holiday() -> ResponseReturnValue:
    ask("holidays.remove", first=request.form["first"], last=request.form["last"])
    return forms.done("The holiday was removed.", ".every")
