"""Working the door by hand, and following what it says."""

import json
import time
from typing import Any

from retinagate.access.attempt import Finding
from retinagate.access.audit import Event, Kind
from retinagate.access.claims import CLAIM_LIFETIME
from retinagate.access.decision import Reason
from retinagate.control.protocol import Caller
from retinagate.control.service import Service, call
from retinagate.errors import RetinagateError


@call()
def open_once(service: Service, caller: Caller) -> dict[str, str]:
    if service.lifecycle.state != "running":
        raise RetinagateError("The daemon is not ready, so the door was not opened.")
    return service.gate.decide(Finding(Reason.LOCAL_OPEN), actor=caller.actor).to_json()


@call()
def lockdown(service: Service, caller: Caller, on: bool) -> dict[str, Any]:
    """At this box only. `lockdown` stays true while the whole site is locked down."""
    service.gate.set_lockdown(on, caller.actor)
    site = service.site.status()
    return {
        "lockdown": service.gate.lockdown,
        "site_lockdown": service.store.site_lockdown,
        "station": site and site["station"],
    }


@call()
def claim(service: Service, caller: Caller, name: str) -> dict[str, float]:
    return make_claim(service, name, caller.actor)


@call()
def last_decision(service: Service, caller: Caller) -> dict[str, str] | None:
    decision = service.gate.tally.last
    return decision.to_json() if decision else None


@call()
def watch(service: Service, caller: Caller) -> None:
    """Says each notice as JSON text, until the caller hangs up or the daemon stops."""
    seen = None
    while not (service.lifecycle.stopping.is_set() or caller.is_gone()):
        seen, notices = service.gate.display.after(seen, timeout=0.25)
        for notice in notices:
            caller.say(json.dumps(notice))


def make_claim(service: Service, name: str, actor: str) -> dict[str, Any]:
    """An unknown name gets the same answer, and then fails like a wrong eye."""
    person_id = service.store.people.id_of(name)
    service.store.record(Event(Kind.CLAIM, None, None if person_id else "unknown_name", person_id, actor))
    service.claims.make(person_id, time.monotonic())
    return {"valid_seconds": CLAIM_LIFETIME}
