"""A login at the box's terminal. It passes the door's policy and lockout, and opens no door."""

from typing import Any

from retinagate.access.attempt import Finding
from retinagate.access.audit import Kind
from retinagate.access.decision import Decision, Outcome, Reason
from retinagate.daemon.calls.users import is_callers_account
from retinagate.daemon.matcher import id_of
from retinagate.daemon.protocol import Caller, Refused, call
from retinagate.daemon.service import Service
from retinagate.daemon.sitting import Seconds, sitting
from retinagate.recognition.template import Template

MAX_HOLD = 30.0  # s for which someone who is no operator may keep the camera from the door


@call(anyone=True)
def login(
    daemon: Service, caller: Caller, account: str, service: str, timeout: Seconds = 10
) -> dict[str, Any]:
    """`service` is PAM's."""
    if not (caller.trusted or is_callers_account(caller, account)):
        raise Refused("You may only verify your own account.")
    if service not in daemon.config.terminal.services:
        return {"match": False, "reason": "service_not_listed"}
    person = daemon.store.people.with_account(account)
    if person is None:
        return {"match": False, "reason": "not_linked"}
    decision = verify_live(daemon, caller, person.id, Kind.LOGIN, timeout, detail=service)
    return {
        "match": decision.outcome is Outcome.GRANTED,
        "reason": decision.reason,
        "message": decision.reason.message,
    }


def verify_live(
    service: Service, caller: Caller, person_id: str, kind: Kind, timeout: float, detail: str | None = None
) -> Decision:
    def examine(template: Template, frames: int) -> str | Reason | None:
        return service.gate.barrier() or id_of(service.matcher.verify(person_id, template, frames))

    if barrier := service.gate.barrier():  # no prompt for what cannot succeed
        if not caller.trusted:  # unaudited, or any account could flood the trail
            return Decision(barrier, service.now().wall)
        return service.gate.judge(Finding(barrier), kind, caller.actor, detail)
    with sitting(service, caller, min(timeout, MAX_HOLD)) as turn:
        return service.gate.judge(turn.attempt(examine, service.store.has_seen), kind, caller.actor, detail)
