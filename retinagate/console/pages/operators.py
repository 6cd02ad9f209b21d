"""Signing in and out, one's own passphrase, and the list of operators."""

import re

from flask import Blueprint, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from retinagate.access.operator import Role
from retinagate.console.daemon import ask, ask_without_session
from retinagate.console.forms import done, showing_refusal
from retinagate.console.guards import needs
from retinagate.errors import UsageError

page = Blueprint("operators", __name__)

_OWN_PAGE = re.compile(r"/\w[!-~]*", re.ASCII)  # which `//host` and `/\host` are not


@page.route("/sign-in", methods=["GET", "POST"])
@needs(None)
def sign_in() -> ResponseReturnValue:
    if request.method == "POST":
        with showing_refusal():
            name, passphrase = request.form["name"], request.form["passphrase"]
            token = ask_without_session("operators.sign_in", name=name, passphrase=passphrase)
            session.clear()
            session["token"] = token
            wanted = request.args.get("next", "")
            return redirect(wanted if _OWN_PAGE.fullmatch(wanted) else url_for("overview.show"), 303)
    return _form("sign_in.html")


@page.post("/sign-out")
@needs("operators.sign_out")
def sign_out() -> ResponseReturnValue:
    ask("operators.sign_out")
    session.clear()
    return done("You are signed out.", ".sign_in")


@page.route("/passphrase", methods=["GET", "POST"])
@needs("operators.set_passphrase")
def set_passphrase() -> ResponseReturnValue:
    if request.method == "POST":
        with showing_refusal():
            session["token"] = ask("operators.set_passphrase", old=request.form["old"], new=_new_passphrase())
            return done("Your passphrase was changed, and your other sessions have ended.", "overview.show")
    return _form("passphrase.html")


@page.get("/operators")
@needs("operators.every")
def every() -> ResponseReturnValue:
    return _form("operators.html", operators=ask("operators.every"), roles=list(Role))


@page.post("/operators")
@needs("operators.add")
def add() -> ResponseReturnValue:
    with showing_refusal():
        name, role = request.form["name"], request.form["role"]
        added = ask("operators.add", name=name, role=role, passphrase=_new_passphrase())
        return done(f"{added['name']} can sign in now.", ".every")
    return every()


@page.post("/operators/remove")
@needs("operators.remove")
def remove() -> ResponseReturnValue:
    removed = ask("operators.remove", name=request.form["name"])
    return done(f"{removed['name']} was removed, and is signed out.", ".every")


def _new_passphrase() -> str:
    if request.form["new"] != request.form["again"]:
        raise UsageError("The two passphrases differ.")
    return request.form["new"]


def _form(template: str, **shown: object) -> ResponseReturnValue:
    return render_template(template, **shown), 400 if "refusal" in g else 200
