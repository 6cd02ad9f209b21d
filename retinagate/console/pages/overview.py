"""The doors, what needs attention at each, and the newest decisions."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from retinagate.access.decision import Reason
from retinagate.console.daemon import ask
from retinagate.console.forms import done
from retinagate.console.guards import is_from_script, needs

page = Blueprint("overview", __name__)

DECISIONS = 10


@page.get("/")
@needs("site.doors")
def show() -> ResponseReturnValue:
    return render_template(
        "overview_live.html" if is_from_script() else "overview.html",
        doors=ask("site.doors"),
        status=ask("health.status"),
        decisions=ask("log.history", kind="decision", limit=DECISIONS)["records"],
    )


@page.post("/door/open")
@needs("door.open_once")
def open_door() -> ResponseReturnValue:
    decision = ask("door.open_once")
    if decision["outcome"] == "granted":
        return done("The door was opened.", ".show")
    flash(f"The door was not opened. {Reason(decision['reason']).message}", "error")
    return redirect(url_for(".show"), 303)


@page.post("/door/lockdown")
@needs("door.lockdown")
def lock_down_door() -> ResponseReturnValue:
    result = ask("door.lockdown", on=(on := _is_on()))
    if not on and result["lockdown"]:
        return done("The door's own lockdown has ended, but the whole site is still locked down.", ".show")
    return done("The door is locked down." if on else "The lockdown has ended.", ".show")


@page.post("/site/lockdown")
@needs("site.lockdown")
def lock_down_site() -> ResponseReturnValue:
    result = ask("site.lockdown", on=(on := _is_on()))
    if not on and (own := result["own_lockdowns"]):
        flash(f"These doors keep a lockdown of their own: {', '.join(own)}.", "note")
    if result["unconfirmed"]:
        flash("Not every door has confirmed this.", "error")
        return redirect(url_for(".show"), 303)
    return done("Every door is locked down." if on else "The site's lockdown has ended.", ".show")


def _is_on() -> bool:
    return request.form["lockdown"] != "off"
