"""Working the door by hand, and following what it says."""

import json
import time
from typing import Any

from pydantic import NonNegativeInt

from retinagate.access.attempt import Finding
from retinagate.access.audit import Event, Kind
from retinagate.access.badge import Badge
from retinagate.access.claims import CLAIM_LIFETIME
from retinagate.access.decision import Reason
from retinagate.control.cards import present_badge
from retinagate.control.protocol import Caller
from retinagate.control.service import Service, call
from retinagate.errors import RetinagateError, UsageError

SCREEN_WAIT = 1.5  # s; less than a stopping daemon waits for its clients


@call()
def open_once(service: Service, caller: Caller) -> dict[str, str]:
    _require_running(service)
    if service.config.panel and not (service.config.door and service.config.door.relay):
        caller.say("This box has no relay, and sends the panel no card for this. Open the door at the panel.")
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
def claim(
    service: Service, caller: Caller, name: str | None = None, badge: str | None = None
) -> dict[str, Any]:
    """The badge of someone who is card-only gives a `decision` at once."""
    if name is not None and badge is None:
        return make_claim(service, name, caller.actor)
    if badge is None or name is not None:
        raise UsageError("Give either a name or --badge.")
    _require_running(service)
    return present_badge(service, Badge.parse(badge), caller.actor)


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


@call()
def screen(service: Service, caller: Caller, seen: NonNegativeInt | None = None) -> dict[str, Any]:
    """As `watch`, but naming nobody. Give the last answer's `seen`, and it waits a while for news."""
    count, notices = service.gate.display.after(seen, timeout=SCREEN_WAIT)
    if seen and count < seen:  # the daemon was restarted
        count, notices = service.gate.display.after(None, timeout=0)
    fields = ("signal", "message", "hint", "outcome")
    return {"seen": count, "notices": [{name: each.get(name) for name in fields} for each in notices]}


def _require_running(service: Service) -> None:
    if service.lifecycle.state != "running":
        raise RetinagateError("The daemon is not ready, so the door was not opened.")


def make_claim(service: Service, name: str, actor: str) -> dict[str, Any]:
    """An unknown name gets the same answer, and then fails like a wrong eye."""
    person_id = service.store.people.id_of(name)
    trouble = None if person_id else "ambiguous_name" if service.store.people.ids_of(name) else "unknown_name"
    service.store.record(Event(Kind.CLAIM, None, trouble, person_id, actor))
    service.claims.make(person_id, time.monotonic())
    return {"valid_seconds": CLAIM_LIFETIME}
