"""Between a form's fields and the settings that the daemon takes, which are those of `users set`."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from flask import flash, g, redirect, request, url_for
from flask.typing import ResponseReturnValue

from retinagate.console.daemon import ask
from retinagate.control.protocol import NotPermitted
from retinagate.errors import UsageError
from retinagate.text import as_typed

Settings = dict[str, str]

_TEXTS = ("number", "badges", "valid_from", "valid_until", "account")
UNLIMITED = dict.fromkeys((*_TEXTS, "groups", "schedule"), "none") | {"doors": "all", "card_only": "no"}


def settings_of(holder: Mapping[str, Any]) -> Settings:
    """Of a person or a group."""
    given = {name: holder.get(name) for name in ("name", "number", "account", "schedule")}
    given |= {name: ", ".join(sorted(holder.get(name) or ())) for name in ("groups", "doors")}
    given |= {
        "badges": ", ".join(holder.get("badges") or ()),
        "valid_from": as_typed(holder.get("valid_from")),
        "valid_until": as_typed(holder.get("valid_until"), end_of_day=True),
        "card_only": holder.get("card_only") and "yes",
    }
    return UNLIMITED | {"name": ""} | {name: text for name, text in given.items() if text}


def typed() -> Settings:
    """A limit that is switched on and left empty stays empty, and is refused. It must not be lifted."""
    form = request.form
    settings = {name: form[name].strip() or "none" for name in _TEXTS if name in form}
    return settings | {
        "name": form.get("name", "").strip(),
        "groups": ", ".join(sorted(form.getlist("groups"))) or "none",
        "doors": ", ".join(sorted(form.getlist("doors"))) if form.get("where") == "some" else "all",
        "schedule": form.get("schedule", "").strip() if form.get("when") == "some" else "none",
        "card_only": "yes" if "card_only" in form else "no",
    }


def before() -> Settings:
    """What the form showed when it was opened."""
    try:
        return UNLIMITED | {"name": ""} | dict(json.loads(request.form.get("before", "{}")))
    except (ValueError, TypeError):
        raise UsageError("The form is damaged. Open the page again.") from None


def changes() -> Settings:
    """Only these are sent, so that saving does not undo what another operator has changed meanwhile."""
    was = before()
    changed = {name: text for name, text in typed().items() if text != was[name]}
    if changed.get("doors") == "":
        raise UsageError("Tick at least one door, or choose every door.")
    if changed.get("schedule") == "":
        raise UsageError("Mark some hours, or choose any time.")
    return changed


def choices() -> dict[str, Any]:
    """The groups and doors that a form offers."""
    return {
        "groups": list({each["name"]: each for each in ask("groups.every")}.values()),
        "doors": [each["device_id"] for each in ask("site.doors")],
    }


@contextmanager
def showing_refusal() -> Iterator[None]:
    """Leaves the block on bad input, so that the form is shown again with the cause and what was typed."""
    try:
        yield
    except NotPermitted:
        raise
    except UsageError as error:
        g.refusal = str(error)


def done(message: str, endpoint: str, **values: Any) -> ResponseReturnValue:
    flash(message, "done")
    return redirect(url_for(endpoint, **values), 303)
