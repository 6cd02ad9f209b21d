"""Groups, each of which holds a schedule and doors for all its members."""

from dataclasses import replace
from typing import Any

from retinagate.access.person import name_key
from retinagate.access.rules import Group
from retinagate.access.settings import clean_group_name, parse_limits
from retinagate.control.doors import warn_if_unknown
from retinagate.control.protocol import Caller
from retinagate.control.service import Service, call
from retinagate.errors import UsageError
from retinagate.storage import rulebook


@call()
def every(service: Service, caller: Caller) -> list[dict[str, Any]]:
    """A group that two histories of a site changed differently comes once for each, marked as a conflict."""
    members = rulebook.members_by_group(service.store)
    return [
        _describe(group, len(members.get(key, ()))) | {"conflict": len(set(definitions)) > 1}
        for key, definitions in sorted(service.store.people.rules.groups.items())
        for group in dict.fromkeys(definitions)
    ]


@call()
def set_limits(
    service: Service, caller: Caller, name: str, schedule: str | None = None, doors: str | None = None
) -> dict[str, Any]:
    """Makes the group if it is new. What is left out stays as it is."""
    given = {"schedule": schedule, "doors": doors}
    fields = parse_limits({field: text for field, text in given.items() if text is not None})
    name, store = clean_group_name(name), service.store
    with store.transaction():
        old = store.people.rules.definitions(name)
        meant = {replace(each, name=old[0].name, **fields) for each in old} or {Group(name, **fields)}
        if len(meant) > 1:
            raise UsageError(f"The group {name!r} is in conflict. Give both --schedule and --doors.")
        (group,) = meant
        if old != [group]:
            rulebook.set_group(store, group, caller.actor)
    warn_if_unknown(service, caller, group.doors, "its members")
    return _describe(group, len(rulebook.members_by_group(store).get(name_key(name), ()))) | {"new": not old}


@call()
def remove(service: Service, caller: Caller, name: str) -> dict[str, Any]:
    rulebook.remove_group(service.store, name, caller.actor)
    return {"name": name, "removed": True}


def _describe(group: Group, members: int) -> dict[str, Any]:
    return group.to_json() | {"week": group.schedule and group.schedule.week, "members": members}
