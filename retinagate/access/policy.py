"""The one check that stands before every grant."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from retinagate.access.badge import Badge
from retinagate.access.clock import Now
from retinagate.access.decision import Decision, Outcome, Reason
from retinagate.access.person import Person
from retinagate.access.rules import Group, Rules

ENTRIES = (Reason.MATCH, Reason.CARD_ONLY)  # the findings by which a person asks to come in


@dataclass(frozen=True)
class DoorState:
    device_id: str
    lockdown: bool
    in_service: bool  # False while the box cannot know who belongs at this door
    locked_out: bool
    panel_takes: Callable[[Badge], bool] | None = None  # where a panel must be sent a badge


@dataclass(frozen=True)
class Visit:
    """A recognised person at one door."""

    person: Person
    now: Now
    disabled_here: bool
    awaiting_update: bool  # a newer record is on its way, and may hold new limits
    rules: Rules = field(default_factory=Rules)
    has_eye: bool = True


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
        if not (visit.has_eye and person.consent) and not (person.card_only and person.badges):
            return Reason.NO_BADGE if person.card_only else Reason.NOT_ENROLLED
        if visit.rules.damaged and (person.schedule or person.groups):
            return Reason.DAMAGED_RECORD
        limited = {limits_refusal(person, door, visit), _groups_refusal(door, visit)}
        if Reason.WRONG_DOOR in limited:
            return Reason.WRONG_DOOR
        if (person.has_time_limits and not now.trusted) or Reason.CLOCK_UNTRUSTED in limited:
            return Reason.CLOCK_UNTRUSTED
        if person.valid_from and now.wall < person.valid_from:
            return Reason.NOT_YET_VALID
        if person.valid_until and now.wall >= person.valid_until:
            return Reason.EXPIRED
        if any(limited):
            return Reason.HOLIDAY if Reason.HOLIDAY in limited else Reason.OUTSIDE_SCHEDULE
        if door.panel_takes and not any(map(door.panel_takes, person.badges)):
            return Reason.NO_BADGE
    if not door.in_service:
        return Reason.OUT_OF_SERVICE
    return Reason.LOCKED_OUT if door.locked_out else None


def limits_refusal(limits: Person | Group, door: DoorState, visit: Visit) -> Reason | None:
    """By the doors and the schedule alone."""
    if limits.doors is not None and door.device_id not in limits.doors:
        return Reason.WRONG_DOOR
    if limits.schedule is None:
        return None
    if not visit.now.trusted:
        return Reason.CLOCK_UNTRUSTED
    if visit.rules.allows(limits.schedule, visit.now.wall):
        return None
    return Reason.HOLIDAY if visit.rules.is_holiday(visit.now.wall.date()) else Reason.OUTSIDE_SCHEDULE


def group_refusal(name: str, door: DoorState, visit: Visit) -> Reason | None:
    """A group that this box does not know has no doors."""
    refusals = [limits_refusal(each, door, visit) for each in visit.rules.definitions(name)]
    return next(filter(None, refusals), None) if refusals else Reason.WRONG_DOOR


def _groups_refusal(door: DoorState, visit: Visit) -> Reason | None:
    """One group is enough. If none admits, a group that has this door gives the reason."""
    refusals = [group_refusal(name, door, visit) for name in visit.person.groups]
    if not refusals or None in refusals:
        return None
    return min(refusals, key=lambda each: each is Reason.WRONG_DOOR)


def decide(reason: Reason, door: DoorState, visit: Visit | None, time: datetime) -> Decision:
    """Turn a match, an `open` or any other finding into the decision. Only a grant can be overruled."""
    if reason is Reason.CARD_ONLY and not (visit and visit.person.card_only):  # changed since the read
        reason = Reason.NO_MATCH
    if reason in ENTRIES:  # without a visit, the person was removed since the search
        reason = refusal(door, visit) or (reason if visit else Reason.NO_MATCH)
    elif reason.outcome is Outcome.GRANTED and door.lockdown:  # an `open` needs no one to be recognised
        reason = Reason.LOCKDOWN
    return Decision(reason, time, visit.person.name, visit.person.id) if visit else Decision(reason, time)
