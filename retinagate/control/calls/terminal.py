"""A login at the box's terminal. It passes the door's policy and lockout, and opens no door."""

from dataclasses import replace
from typing import Any

from retinagate.access.attempt import Finding
from retinagate.access.audit import Kind
from retinagate.access.decision import Decision, Outcome, Reason
from retinagate.control.borrowing import Seconds, camera_session, challenger_of
from retinagate.control.protocol import Caller, NotPermitted
from retinagate.control.service import Service, call
from retinagate.door import display
from retinagate.door.frames import Probe

MAX_HOLD = 30.0  # s for which someone who is no operator may keep the camera from the door


@call(anyone=True)
def login(
    daemon: Service, caller: Caller, account: str, service: str, timeout: Seconds = 10
) -> dict[str, Any]:
    """`service` is PAM's."""
    if not (caller.trusted or caller.owns(account)):
        raise NotPermitted("You may only verify your own account.")
    if service not in daemon.config.terminal.services:
        return {"match": False, "reason": "service_not_listed"}
    if daemon.config.drives_a_lock:  # whoever comes for the door would approve a login that waits
        return {"match": False, "reason": "drives_a_lock"}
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
    def examine(probe: Probe) -> str | Reason | None:
        return service.gate.barrier(probe.picture) or service.matcher().verify(
            person_id, probe.template, probe.frames
        )

    if barrier := service.gate.barrier():  # no prompt for what cannot succeed
        if not caller.trusted:  # unaudited, or any account could flood the trail
            return Decision(barrier, service.now().wall)
        return service.gate.judge(Finding(barrier, claimed=person_id), kind, caller.actor, detail)
    notice = display.LOGIN if kind is Kind.LOGIN else display.LENT
    with camera_session(service, caller, min(timeout, MAX_HOLD), notice) as session:
        finding = replace(session.attempt(examine, challenger_of(service)), claimed=person_id)
        return service.gate.judge(finding, kind, caller.actor, detail)
