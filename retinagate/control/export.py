"""All that is held about one person: as data, and as a page that the person can read."""

import base64
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from retinagate.access.audit import Kind
from retinagate.access.clock import iso, local_time
from retinagate.access.decision import Reason
from retinagate.control.service import Service
from retinagate.site.station.collector import CUT_SHORT
from retinagate.storage.history import History, Search

Json = dict[str, Any]

_FACTS = {
    "name": "Name",
    "number": "Number",
    "badges": "Badges",
    "groups": "Groups",
    "enabled": "Access switched on",
    "card_only": "Enters by card alone",
    "consent": "Consent recorded",
    "consent_by": "Recorded by",
    "valid_from": "Access begins",
    "valid_until": "Access ends",
    "schedule": "Hours",
    "doors": "Limited to these doors",
    "account": "Login account",
    "id": "Random id",
}
_TIMES = ("consent", "valid_from", "valid_until")
_EVENTS = {
    "decision": "At the door",
    "verify": "An operator checked your eye",
    "identify": "An operator looked your eye up",
    "login": "Login",
    "claim": "Your name or card was presented",
    "enrolled": "You were enrolled",
    "added": "Your record was made",
    "changed": "Your record was changed",
    "disabled": "Your access was switched off",
    "enabled": "Your access was switched on",
    "removed": "Your record was erased from this box",
    "exported": "Your data was exported",
    "request": "A remote request named you",
}
_STYLE = """
body { font: 1rem/1.5 system-ui, sans-serif; max-width: 56rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; vertical-align: top; padding: .3rem 1rem .3rem 0; border-bottom: 1px solid #ccc }
"""


def gather(service: Service, person: Json) -> Json:
    """`incomplete` names each box that may hold records which are not here, and says why."""
    store, history = service.store, History(service.store, service.config.device_id)
    expelled = {
        each["door"]: "a box of that name was expelled, perhaps before all its records were collected"
        for each in history.all(Search(kind=Kind.DAMAGE))
        if each.get("reason") == CUT_SHORT
    }
    return {
        "device_id": service.config.device_id,
        "time": iso(service.now().wall),
        "person": person,
        "templates": [
            base64.b64encode(each.template).decode() for each in store.people.captures(person["id"])
        ],
        "audit": list(history.all(Search(person_id=person["id"]))),
        "incomplete": expelled | service.site.incomplete(),
        "retention": service.config.retention.model_dump(),
    }


def as_page(export: Json) -> str:
    """It loads nothing and runs nothing. It counts the templates, which nobody could read."""
    person, limits, title = (
        export["person"],
        export["retention"],
        f"What is held about {export['person']['name']}",
    )
    facts = [
        (label, _fact(name, person[name]))
        for name, label in _FACTS.items()
        if person.get(name) not in (None, [], "")
    ]
    person_kept = f"Until you are removed, or {limits['expired_days']} days after your access has ended"
    kept = [
        ("The details above", "Encrypted, on each box that guards a door", person_kept),
        (
            f"Templates of your eyes: {len(export['templates'])}",
            "Encrypted maps of the blood vessels in your retina, on each box. No picture is kept.",
            person_kept,
        ),
        (
            f"The records below: {len(export['audit']):,}",
            "Under your random id, which leads to no name once you are removed",
            f"{limits['audit_days']} days, or until that door has {limits['audit_records']:,} newer records",
        ),
    ]
    records = [(local_time(each["time"]), each["door"], _event(each)) for each in reversed(export["audit"])]
    parts = [
        _text("h1", title),
        _text("p", f"Written by {export['device_id']} at {local_time(export['time'])}."),
        _text("h2", "Your details"),
        _table(("Detail", "Value"), facts),
        _text("h2", "What is kept, and for how long"),
        _table(("What", "How", "For how long"), kept),
        _text(
            "p",
            "These are this box's limits, and another door may have its own. Days count only while a box "
            "runs. Backups, and systems that were sent the records, have copies of their own. "
            "Whoever gave you this page can remove you, and can export the templates too.",
        ),
        _text("h2", "Your records, newest first"),
        *(_text("p", f"{box} may hold more: {cause}.") for box, cause in export["incomplete"].items()),
        _table(("Time", "Door", "What happened"), records),
    ]
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"{_text('title', title)}\n<style>{_STYLE}</style>\n" + "\n".join(parts) + "\n</html>\n"
    )


def _fact(name: str, value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return local_time(str(value)) if name in _TIMES else str(value)


def _event(record: Json) -> str:
    words = _EVENTS.get(record["kind"]) or str(record["kind"])
    if outcome := record.get("outcome"):
        message = next((each.message for each in Reason if each == record.get("reason")), "")
        words += f": {outcome}." if outcome == "granted" else f": {outcome}. {message}"
    notes = ", ".join(filter(None, [record.get("detail"), record.get("actor") and f"by {record['actor']}"]))
    return f"{words} ({notes})" if notes else words


def _text(tag: str, text: str) -> str:
    return f"<{tag}>{escape(text)}</{tag}>"


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [("th", headings), *(("td", row) for row in rows)]
    body = "\n".join(f"<tr>{''.join(_text(tag, cell) for cell in cells)}</tr>" for tag, cells in lines)
    return f"<table>\n{body}\n</table>"
