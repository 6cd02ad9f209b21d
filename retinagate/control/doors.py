"""What this box knows of the doors at which a person may be admitted."""

from collections.abc import Set
from dataclasses import replace
from typing import Any

from retinagate.access.decision import Reason
from retinagate.access.explanation import explain
from retinagate.access.policy import DoorState, refusal
from retinagate.control.protocol import Caller
from retinagate.control.service import Service
from retinagate.site.state import DOOR_HOLDS, PROGRESS, StationRole, load_role
from retinagate.storage.holds import Holds
from retinagate.storage.records import PersonRecord

TOO_OLD = "the door runs retinagate 0.1, which cannot read their record; upgrade it"
UNCONFIRMED = "but the door has not confirmed the last change, and may still admit them"


def refusal_now(service: Service, record: PersonRecord) -> Reason | None:
    """Lockdowns aside. A station that is none of the person's doors gives the reason that those have."""
    visit = service.gate.visit(record)
    here = replace(service.gate.door_state(), lockdown=False, locked_out=False)
    reason = refusal(here, visit)
    if reason is Reason.WRONG_DOOR and isinstance(load_role(service.store), StationRole):
        doors = sorted({*_site_doors(service), *(record.person.doors or ())})
        states = (DoorState(door, lockdown=False, in_service=True, locked_out=False) for door in doors)
        reasons = [each for state in states if (each := refusal(state, visit)) is not Reason.WRONG_DOOR]
        if reasons and None not in reasons:
            return reasons[0]
    return reason


def access_by_door(service: Service, record: PersonRecord) -> list[dict[str, Any]]:
    """At this box, and at a station also at each of its doors, by this box's clock."""
    visit, here = service.gate.visit(record), replace(service.gate.door_state(), locked_out=False)
    found = [explain(here, visit)]
    own_holds, old = DOOR_HOLDS.read(service.store), first_release_doors(service)
    for seen in service.site.doors():
        door = seen["device_id"]
        disabled = bool(Holds.from_json(own_holds.get(door)).on(record.person.id))
        too_old = door in old and record.person.format > 1
        codes = {each["code"] for each in seen["concerns"]}
        lockdown = service.store.site_lockdown or "lockdown" in codes
        state = DoorState(door, lockdown, in_service=True, locked_out=False)
        there = explain(state, replace(visit, disabled_here=disabled, awaiting_update=too_old))
        if too_old and there.refusal == "awaiting_update":
            there = replace(there, why=TOO_OLD)
        elif there.refusal and "lacks_revocation" in codes:
            there = replace(there, why=f"{there.why}; {UNCONFIRMED}")
        found.append(there)
    return [vars(each) | {"admitted": each.refusal is None} for each in found]


def first_release_doors(service: Service) -> list[str]:
    """Their reports have no fingerprint. A door that is still joining has none either, and no position."""
    heard = PROGRESS.read(service.store)
    reports = {door: heard.get(str(invitation)) for door, invitation in _site_doors(service).items()}
    return [door for door, report in reports.items() if report and report[0] and not any(report[2:])]


def warn_of_old_doors(service: Service, caller: Caller) -> None:
    if old := first_release_doors(service):
        caller.say(
            f"Upgrade these doors, which run retinagate 0.1: {', '.join(old)}. Until then they refuse "
            "everyone with a number, a badge or a group and, once there are holidays, anyone with a schedule."
        )


def warn_if_unknown(service: Service, caller: Caller, doors: Set[str] | None, whom: str) -> None:
    """No refusal, since a door may be invited later."""
    known = {here := service.config.device_id, *_site_doors(service)}
    if doors and (unknown := doors - known):
        in_site = load_role(service.store) is not None
        there_are = (
            f"The site has {', '.join(sorted(known))}" if in_site else f"This box is {here}, in no site"
        )
        effect = "" if doors & known else f" As it stands, no door admits {whom}."
        caller.say(f"Unknown doors: {', '.join(sorted(unknown))}. {there_are}.{effect}")


def _site_doors(service: Service) -> dict[str, int]:
    role = load_role(service.store)
    return dict(sorted(role.doors.items())) if isinstance(role, StationRole) else {}
