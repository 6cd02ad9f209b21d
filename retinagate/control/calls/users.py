"""Showing and changing people."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt

from retinagate.access.audit import Event, Kind
from retinagate.access.clock import iso
from retinagate.access.person import Person, clean_name
from retinagate.access.settings import parse_limits
from retinagate.control.confirming import await_doors
from retinagate.control.doors import access_by_door, refusal_now, warn_if_unknown, warn_of_old_doors
from retinagate.control.enrolled_eyes import describe_eyes
from retinagate.control.export import as_page, gather
from retinagate.control.finding import State, find_ids, find_people
from retinagate.control.permissions import guard_logins
from retinagate.control.protocol import Caller
from retinagate.control.service import Service, call
from retinagate.errors import UsageError
from retinagate.site.revocations import disable_all_named
from retinagate.site.state import DoorRole, load_role
from retinagate.site.station import conflicts
from retinagate.storage.errors import DamagedRecord, UnknownPerson
from retinagate.storage.history import History
from retinagate.storage.records import PersonRecord

Json = dict[str, Any]


@call()
def everyone(
    service: Service,
    caller: Caller,
    search: str = "",
    group: str | None = None,
    door: str | None = None,
    badge: str | None = None,
    state: State | None = None,
) -> list[Json]:
    """All that are given must hold. Damaged records come last, whatever is asked for."""
    people = service.store.people
    takes = service.gate.door_state().panel_takes or (lambda badge: True)
    found = find_people(people, service.now().wall, search, group, door, badge, state, takes)
    damaged = people.damaged
    return [describe(service, each) for each in found if each.id not in damaged] + [
        {"name": people.name_of(person_id) or person_id, "id": person_id, "damaged": True}
        for person_id in sorted(damaged)
    ]


@call()
def page(
    service: Service,
    caller: Caller,
    search: str = "",
    group: str | None = None,
    badge: str | None = None,
    state: State | None = None,
    offset: NonNegativeInt = 0,
    limit: Annotated[int, Field(ge=1, le=500)] = 50,
) -> Json:
    """A part of `everyone`, for a screen. Only that part's records are read."""
    people, now = service.store.people, service.now().wall
    takes = service.gate.door_state().panel_takes or (lambda badge: True)
    ids = find_ids(people, now, search, group, badge, state, takes, service.card_only.people)
    shown = [each.person for each in people.records(ids[offset : offset + limit])]
    return {
        "total": len(ids),
        "people": [
            describe(service, each) | {"expired": bool(each.valid_until and each.valid_until <= now)}
            for each in shown
        ],
        "damaged": [{"name": people.name_of(each) or each, "id": each} for each in sorted(people.damaged)],
    }


@call()
def add(service: Service, caller: Caller, name: str, limits: dict[str, str] | None = None) -> Json:
    """Someone who has no eye yet, or will have none."""
    person = Person(clean_name(name), None, **parse_limits(limits or {}))
    guard_logins(caller, person.account)
    (person,) = service.store.people.change_many({}, caller.actor, [person])
    warn_of_unknown_doors(service, caller, person)
    return show(service, caller, person.id)


@call()
def find(service: Service, caller: Caller, name: str) -> Json:
    """Works for a damaged record too."""
    person_id = service.store.people.require(name)
    return {"id": person_id, "name": service.store.people.name_of(person_id) or person_id}


@call()
def show(service: Service, caller: Caller, name: str) -> Json:
    record = _record(service, name)
    person = record.person
    entry = History(service.store, service.config.device_id).last_entry(person.id)
    return describe(service, person) | {
        "disabled_at_station": not person.enabled and isinstance(load_role(service.store), DoorRole),
        "week": person.schedule and person.schedule.week,
        "last_entry": entry and entry["time"],
        "last_entry_door": entry and entry["door"],
        "refusal": refusal_now(service, record),
        "access": access_by_door(service, record),
        **describe_eyes(service.store, person.id),
    }


@call()
def set_enabled(service: Service, caller: Caller, name: str, enabled: bool) -> Json:
    if enabled:
        person_id = service.store.people.require(name)
        conflicts.enable(service.store, person_id, caller.actor)
    else:
        person_id, *namesakes = disable_all_named(service.store, name, caller.actor)
        if namesakes:
            caller.say(
                f"{len(namesakes) + 1} people have this name, and all are disabled. "
                "Enable the others by their number, or see `site status`."
            )
    try:
        person = describe(service, service.store.people.require_record(person_id).person)
    except DamagedRecord:
        person = find(service, caller, person_id) | {
            "enabled": False,
            "disabled_here": False,
            "damaged": True,
        }
    return person | {"unconfirmed": await_doors(service, caller, None if enabled else "users disable")}


@call()
def rename(service: Service, caller: Caller, name: str, new_name: str) -> Json:
    people = service.store.people
    return describe(service, people.change(people.require(name), caller.actor, name=new_name))


@call()
def set_limits(service: Service, caller: Caller, name: str, limits: dict[str, str]) -> Json:
    return show(service, caller, set_many(service, caller, [name], limits)[0]["id"])


@call()
def set_many(service: Service, caller: Caller, names: list[str], limits: dict[str, str]) -> list[Json]:
    """For all of them, or for none."""
    people, fields = service.store.people, parse_limits(limits)
    guard_logins(caller, fields.get("account"))
    changes = {people.require(name): fields for name in names}
    if len(changes) > 1 and any(map(fields.get, ("number", "badges", "account"))):
        raise UsageError("A number, a badge or an account belongs to one person. Give one name.")
    changed = people.change_many(changes, caller.actor)
    if changed:
        warn_of_unknown_doors(service, caller, changed[0])
    return [describe(service, person) for person in changed]


@call()
def remove(service: Service, caller: Caller, name: str) -> Json:
    found = find(service, caller, name)
    service.store.people.remove(found["id"], caller.actor)
    return found | {"removed": True, "unconfirmed": await_doors(service, caller, "users disable")}


@call()
def export(service: Service, caller: Caller, name: str) -> Json:
    service.store.record(Event(Kind.EXPORTED, person_id=_record(service, name).person.id, actor=caller.actor))
    held = gather(service, show(service, caller, name))
    for box, cause in held["incomplete"].items():
        caller.say(f"{box} may hold more records: {cause}.")
    return held


@call()
def export_page(service: Service, caller: Caller, name: str) -> str:
    """HTML, for the person themselves."""
    return as_page(export(service, caller, name))


def describe(service: Service, person: Person) -> Json:
    entry = service.store.people.entry(person.id)
    disabled_here = bool(entry and entry.disabled_here)
    return {
        "name": person.name,
        "id": person.id,
        "enabled": person.enabled and not disabled_here,
        "disabled_here": disabled_here,
        "templates": service.store.people.template_count(person.id),
        "consent": _time(person.consent),
        "consent_by": person.consent_by,
        "valid_from": _time(person.valid_from),
        "valid_until": _time(person.valid_until),
        "schedule": person.schedule and person.schedule.text,
        "account": person.account,
        "doors": None if person.doors is None else sorted(person.doors),
        "number": person.number,
        "badges": [badge.text for badge in person.badges],
        "groups": list(person.groups),
        "card_only": person.card_only,
    }


def warn_of_unknown_doors(service: Service, caller: Caller, person: Person) -> None:
    warn_if_unknown(service, caller, person.doors, person.name)
    if person.format > 1:
        warn_of_old_doors(service, caller)


def _record(service: Service, name: str) -> PersonRecord:
    if record := service.store.people.record(service.store.people.require(name)):
        return record
    raise UnknownPerson(f"{name!r} was removed just now.")


def _time(moment: datetime | None) -> str | None:
    return iso(moment) if moment else None
