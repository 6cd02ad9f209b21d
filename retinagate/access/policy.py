"""The one check that stands before every grant."""

from retinagate.access.clock import Now
from retinagate.access.decision import Decision, Outcome, Reason
from retinagate.access.person import Person


def decide(reason: Reason, person: Person | None, now: Now, *, door: str, lockdown: bool) -> Decision:
    """Turn a match, an `open` or any other finding into the decision. Only a grant can be overruled."""
    if reason.outcome is Outcome.GRANTED:
        if lockdown:
            reason = Reason.LOCKDOWN
        elif person is not None:
            reason = refusal(person, now, door) or reason
        elif reason is Reason.MATCH:  # removed between the search and the decision
            reason = Reason.NO_MATCH
    if person is None:
        return Decision(reason, now.wall)
    return Decision(reason, now.wall, person.name, person.id)


def refusal(person: Person, now: Now, door: str) -> Reason | None:
    if person.disabled:
        return Reason.DISABLED
    if person.awaiting_update:
        return Reason.AWAITING_UPDATE
    if person.doors is not None and door not in person.doors:
        return Reason.WRONG_DOOR
    if person.has_time_limits and not now.trusted:
        return Reason.CLOCK_UNTRUSTED
    if person.valid_from and now.wall < person.valid_from:
        return Reason.NOT_YET_VALID
    if person.valid_until and now.wall >= person.valid_until:
        return Reason.EXPIRED
    if person.schedule and not person.schedule.allows(now.wall):
        return Reason.OUTSIDE_SCHEDULE
    return None
