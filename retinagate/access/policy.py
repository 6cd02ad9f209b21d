"""The one check that stands before every grant."""

from dataclasses import dataclass
from datetime import datetime

from retinagate.access.clock import Now
from retinagate.access.decision import Decision, Outcome, Reason
from retinagate.access.person import Person


@dataclass(frozen=True)
class DoorState:
    device_id: str
    lockdown: bool
    in_service: bool  # False while the box cannot know who belongs at this door
    locked_out: bool


@dataclass(frozen=True)
class Visit:
    """A recognised person at one door."""

    person: Person
    now: Now
    disabled_here: bool
    awaiting_update: bool  # a newer record is on its way, and may hold new limits


def refusal(door: DoorState, visit: Visit | None = None) -> Reason | None:
    """Every reason to refuse, in the order of precedence. Without a visit, those that hold for anyone."""
    if door.lockdown:
        return Reason.LOCKDOWN
    if visit:
        person, now = visit.person, visit.now
        if not person.enabled or visit.disabled_here:
            return Reason.DISABLED
        if visit.awaiting_update:
            return Reason.AWAITING_UPDATE
        if person.doors is not None and door.device_id not in person.doors:
            return Reason.WRONG_DOOR
        if person.has_time_limits and not now.trusted:
            return Reason.CLOCK_UNTRUSTED
        if person.valid_from and now.wall < person.valid_from:
            return Reason.NOT_YET_VALID
        if person.valid_until and now.wall >= person.valid_until:
            return Reason.EXPIRED
        if person.schedule and not person.schedule.allows(now.wall):
            return Reason.OUTSIDE_SCHEDULE
    if not door.in_service:
        return Reason.OUT_OF_SERVICE
    return Reason.LOCKED_OUT if door.locked_out else None


def decide(reason: Reason, door: DoorState, visit: Visit | None, time: datetime) -> Decision:
    """Turn a match, an `open` or any other finding into the decision. Only a grant can be overruled."""
    if reason is Reason.MATCH:  # without a visit, the person was removed since the search
        reason = refusal(door, visit) or (reason if visit else Reason.NO_MATCH)
    elif reason.outcome is Outcome.GRANTED and door.lockdown:  # an `open` needs no one to be recognised
        reason = Reason.LOCKDOWN
    return Decision(reason, time, visit.person.name, visit.person.id) if visit else Decision(reason, time)
