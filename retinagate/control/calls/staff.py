"""Importing a staff list, and enrolling its people from captures that the caller has prepared."""

from collections import Counter
from typing import Any, BinaryIO

from pydantic import NonNegativeInt

from retinagate.access.enrolment import Labelled, Mode, check_not_enrolled, check_request
from retinagate.access.person import Capture, Person, name_key
from retinagate.control.doors import warn_if_unknown, warn_of_old_doors
from retinagate.control.permissions import guard_logins
from retinagate.control.protocol import Caller
from retinagate.control.service import Service, call
from retinagate.control.staff.dates import DateOrder
from retinagate.control.staff.importing import Change, carry_out, plan_import
from retinagate.control.staff.reading import read_staff_list
from retinagate.errors import UsageError
from retinagate.storage.sealing import unpack


@call()
def load(
    service: Service,
    caller: Caller,
    dry_run: bool = True,
    consent: bool = False,
    dates: DateOrder | None = None,
    revision: str | None = None,
    shown: NonNegativeInt | None = None,
) -> dict[str, Any]:
    """The list is the attached file. With a dry run's `revision`, it does just what that run showed.

    With `shown`, `rows` has at most so many: those who are changed, and then those who are added.
    """
    staff, people = read_staff_list(_attached(caller), dates), service.store.people
    now_at = str(people.revision)
    result = plan_import(people, staff, caller.actor, service.now().wall if consent else None)
    guard_logins(caller, any(each.fields.get("account") for each in result.changes))
    if not (dry_run or result.problems):
        if {revision or now_at, now_at} != {str(people.revision)}:
            raise UsageError("People were changed meanwhile, so nothing was imported. Try again.")
        carry_out(people, result, caller.actor)
    entries = people.entries()
    names = {each: entry.name for each, entry in entries.items()} | {
        c.after.id: c.after.name for c in result.changes
    }
    namesakes = Counter(map(name_key, names.values()))
    rows = [
        _describe(each)
        | {"has_eye": bool((entry := entries.get(each.after.id)) and entry.templates)}
        | {"has_namesake": namesakes[name_key(each.after.name)] > 1}
        for each in result.changes
    ]
    if dry_run:
        warn_if_unknown(
            service, caller, {d for c in result.changes for d in c.fields.get("doors") or ()}, "them"
        )
        warn_of_old_doors(service, caller)
    counts = Counter(each["action"] for each in rows)
    return {
        "applied": not (dry_run or result.problems),
        "revision": now_at,
        **{action: counts[action] for action in ("added", "changed", "unchanged")},
        "not_listed": len(names) - len(rows),
        "ignored_columns": staff.ignored_columns,
        "problems": [vars(each) for each in result.problems],
        "doubts": [vars(each) for each in result.doubts],
        "rows": rows if shown is None else _first(rows, shown),
    }


@call()
def enroll(service: Service, caller: Caller, person_id: str, consent: bool = False) -> None:
    """The first eye of someone who was imported. The attached file holds the captures, packed."""
    from retinagate.recognition.template import Template  # a list without pictures loads no imaging library

    def owner_of(template: Template) -> Person | None:
        return people.get(owner) if (owner := matcher.owner_of(template)) else None

    people, matcher = service.store.people, service.matcher()
    captures = [Capture(*unpack(each)) for each in unpack(_attached(caller).read())]
    samples = [Labelled("", Template.from_bytes(each.template)) for each in captures]
    with service.enrolling:
        person, has_eye = people.require_record(person_id).person, people.template_count(person_id) > 0
        check_request(person.name, person, Mode.NEW, consent=consent, captures=len(captures), has_eye=has_eye)
        check_not_enrolled(samples, person, owner_of)
        people.add_captures(person_id, captures, caller.actor)


@call()
def lens_pattern(service: Service, caller: Caller) -> dict[str, Any] | None:
    """For whoever prepares captures, since a picture may come from the door's own camera."""
    from retinagate.control.borrowing import lens_of  # which loads the imaging libraries

    return pattern.to_json() if (pattern := lens_of(service).pattern) else None


def _first(rows: list[dict[str, Any]], count: int) -> list[dict[str, Any]]:
    return [each for action in ("changed", "added") for each in rows if each["action"] == action][:count]


def _attached(caller: Caller) -> BinaryIO:
    if len(caller.files) != 1:
        raise UsageError("Attach one file.")
    return caller.files[0]


def _describe(change: Change) -> dict[str, Any]:
    person, fields = change.after, change.fields.keys() - {"consent_by"}
    old, new = change.before.to_json() if change.before and fields else {}, person.to_json() if fields else {}
    return {
        "row": change.row,
        "id": person.id,
        "name": person.name,
        "number": person.number,
        "card_only": person.card_only,
        "action": "added" if change.before is None else "changed" if fields else "unchanged",
        "changes": {name: {"from": old.get(name), "to": new.get(name)} for name in sorted(fields)},
    }
