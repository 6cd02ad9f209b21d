"""Showing and changing people."""

import base64
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from retinagate.access import policy
from retinagate.access.audit import Event, Kind
from retinagate.access.clock import iso, parse_time
from retinagate.access.person import Person
from retinagate.access.schedule import Schedule
from retinagate.config.values import check_device_id
from retinagate.control.enrolled_eyes import describe_eyes
from retinagate.control.protocol import Caller
from retinagate.control.service import Service, call
from retinagate.errors import UsageError
from retinagate.site.revocations import disable_all_named
from retinagate.site.state import DoorRole, load_role
from retinagate.site.station import conflicts
from retinagate.storage.errors import DamagedRecord, UnknownPerson
from retinagate.storage.records import PersonRecord

Json = dict[str, Any]


@call()
def everyone(service: Service, caller: Caller) -> list[Json]:
    people = service.store.people
    intact = [describe(service, person) for person in people.all()]
    damaged = people.damaged
    return [each for each in intact if each["id"] not in damaged] + [
        {"name": people.name_of(person_id) or person_id, "id": person_id, "damaged": True}
        for person_id in sorted(damaged)
    ]


@call()
def find(service: Service, caller: Caller, name: str) -> Json:
    """Works for a damaged record too."""
    person_id = service.store.people.require(name)
    return {"id": person_id, "name": service.store.people.name_of(person_id) or person_id}


@call()
def show(service: Service, caller: Caller, name: str) -> Json:
    record = _record(service, name)
    person, door = record.person, replace(service.gate.door_state(), lockdown=False, locked_out=False)
    return describe(service, person) | {
        "disabled_at_station": not person.enabled and isinstance(load_role(service.store), DoorRole),
        "week": person.schedule and person.schedule.week,
        "last_entry": _time(service.store.audit.last_entry(person.id)),
        "refusal": policy.refusal(door, service.gate.visit(record)),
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
                f"{len(namesakes) + 1} people have this name, and all are disabled. See `site status`."
            )
    _warn_if_unsent(service, caller)
    try:
        return describe(service, service.store.people.require_record(person_id).person)
    except DamagedRecord:
        return find(service, caller, person_id) | {"enabled": False, "disabled_here": False, "damaged": True}


@call()
def rename(service: Service, caller: Caller, name: str, new_name: str) -> Json:
    people = service.store.people
    return describe(service, people.change(people.require(name), caller.actor, name=new_name))


@call()
def set_limits(service: Service, caller: Caller, name: str, limits: dict[str, str]) -> Json:
    people = service.store.people
    person = people.change(people.require(name), caller.actor, **parse_limits(limits))
    warn_of_unknown_doors(service, caller, person)
    return show(service, caller, name)


@call()
def remove(service: Service, caller: Caller, name: str) -> Json:
    found = find(service, caller, name)
    service.store.people.remove(found["id"], caller.actor)
    _warn_if_unsent(service, caller)
    return found | {"removed": True}


@call()
def export(service: Service, caller: Caller, name: str) -> Json:
    person, store = _record(service, name).person, service.store
    store.record(Event(Kind.EXPORTED, person_id=person.id, actor=caller.actor))
    return {
        "device_id": service.config.device_id,
        "person": show(service, caller, name),
        "templates": [base64.b64encode(each.template).decode() for each in store.people.captures(person.id)],
        "audit": [record.to_json() for record in store.audit.read(person_id=person.id)],
    }


def describe(service: Service, person: Person) -> Json:
    entry = service.store.people.entry(person.id)
    disabled_here = bool(entry and entry.disabled_here)
    return {
        "name": person.name,
        "id": person.id,
        "enabled": person.enabled and not disabled_here,
        "disabled_here": disabled_here,
        "templates": service.store.people.template_count(person.id),
        "consent": iso(person.consent),
        "consent_by": person.consent_by,
        "valid_from": _time(person.valid_from),
        "valid_until": _time(person.valid_until),
        "schedule": person.schedule and person.schedule.text,
        "account": person.account,
        "doors": None if person.doors is None else sorted(person.doors),
    }


def parse_limits(limits: Mapping[str, str]) -> dict[str, Any]:
    """From what an operator typed to a person's fields. Each has one word that lifts it."""
    parsers: dict[str, tuple[Callable[[str], object], str]] = {
        "valid_from": (parse_time, "none"),
        "valid_until": (partial(parse_time, end_of_day=True), "none"),
        "schedule": (Schedule.parse, "none"),
        "account": (_account, "none"),
        "doors": (_doors, "all"),
    }
    if unknown := limits.keys() - parsers.keys():
        raise UsageError(f"A person has no setting {min(unknown)!r}.")
    return {
        field: None if limits[field].strip().lower() == lifting else parse(limits[field])
        for field, (parse, lifting) in parsers.items()
        if field in limits
    }


def warn_of_unknown_doors(service: Service, caller: Caller, person: Person) -> None:
    """No refusal, since a door may be invited later."""
    if person.doors is None:
        return
    site, here = service.site.status(), service.config.device_id
    known = {here, *(site["doors"] if site else ())}
    if unknown := person.doors - known:
        doors = f"The site has {', '.join(sorted(known))}" if site else f"This box is {here}, in no site"
        effect = "" if person.doors & known else f" As it stands, no door admits {person.name}."
        caller.say(f"Unknown doors: {', '.join(sorted(unknown))}. {doors}.{effect}")


def _warn_if_unsent(service: Service, caller: Caller) -> None:
    site = service.site.status()
    if site and site["state"] == "adopting":
        caller.say(
            "This station was restored: the other doors learn of this only once it has resumed. "
            "See `site status`. If it is urgent, run the same command at each door."
        )
    elif site and site["role"] == "station" and not site["connected"]:
        caller.say("The other doors learn of this only once the daemon runs and reaches the broker.")


def _account(text: str) -> str:
    if not re.fullmatch(r"\w[\w.@\\$-]{0,255}", text):
        raise UsageError(f"{text!r} is not the name of a login account.")
    return text


def _doors(text: str) -> frozenset[str]:
    doors = [door.strip() for door in text.split(",")]
    if "none" in doors:
        raise UsageError("Give device ids, or `all`. To shut every door to a person, use `users disable`.")
    try:
        return frozenset(map(check_device_id, doors))
    except ValueError as error:
        raise UsageError(f"Each of the doors in {text!r} {error}.") from None


def _record(service: Service, name: str) -> PersonRecord:
    if record := service.store.people.record(service.store.people.require(name)):
        return record
    raise UnknownPerson(f"{name!r} was removed just now.")


def _time(moment: datetime | None) -> str | None:
    return iso(moment) if moment else None
