"""Says in words what admits or refuses a person at a door. The policy alone decides."""

from dataclasses import dataclass

from retinagate.access.decision import Reason
from retinagate.access.policy import DoorState, Visit, group_refusal, limits_refusal, refusal

_CAUSES = {
    Reason.LOCKDOWN: "the door is locked down",
    Reason.AWAITING_UPDATE: "their newest record has not arrived yet",
    Reason.NOT_ENROLLED: "no eye is enrolled yet",
    Reason.DAMAGED_RECORD: "the stored groups and holidays are damaged",
    Reason.CLOCK_UNTRUSTED: "they have dates or a schedule, and the clock is not trusted",
    Reason.NOT_YET_VALID: "their access has not begun",
    Reason.EXPIRED: "their access has ended",
    Reason.OUT_OF_SERVICE: "the door is out of service",
    Reason.LOCKED_OUT: "the door is waiting after too many failed attempts",
    Reason.NO_BADGE: "they have no badge that fits the panel's card format",
}
_LIMITS = {
    Reason.WRONG_DOOR: "this door is not among the doors of {}",
    Reason.OUTSIDE_SCHEDULE: "it is outside the schedule of {}",
    Reason.HOLIDAY: "it is a holiday, and outside the schedule of {}",
}


@dataclass(frozen=True)
class Explanation:
    door: str
    refusal: Reason | None
    why: str


def explain(door: DoorState, visit: Visit) -> Explanation:
    reason = refusal(door, visit)
    return Explanation(door.device_id, reason, _why_not(reason, door, visit) if reason else _why(door, visit))


def _why(door: DoorState, visit: Visit) -> str:
    person = visit.person
    causes = [f"group {each} admits" for each in person.groups if not group_refusal(each, door, visit)][:1]
    causes += ["their own limits allow it"] * (person.has_time_limits or person.doors is not None)
    return " and ".join(causes or ["they have no limits"]) + ", by card alone" * person.card_only


def _why_not(reason: Reason, door: DoorState, visit: Visit) -> str:
    person = visit.person
    if reason is Reason.DISABLED:
        return "they are disabled" + " at this door" * person.enabled
    if reason is Reason.NO_BADGE and not person.badges:
        return "they have no badge"
    if reason not in _LIMITS:
        return _CAUSES[reason]
    if limits_refusal(person, door, visit) is reason:
        return _LIMITS[reason].format("the person")
    return "; ".join(
        _LIMITS[cause].format(f"group {each}")
        if visit.rules.definitions(each)
        else f"group {each} is unknown"
        for each in person.groups
        if (cause := group_refusal(each, door, visit))
    )
