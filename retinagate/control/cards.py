"""What a badge does at the door: it claims its holder, or admits someone who is card-only."""

import logging
import time
from contextlib import suppress
from typing import Any

from retinagate.access.attempt import Finding
from retinagate.access.audit import Event, Kind
from retinagate.access.badge import Badge
from retinagate.access.claims import CLAIM_LIFETIME
from retinagate.access.decision import Reason
from retinagate.control.service import Service
from retinagate.storage.errors import DamagedRecord, StoreError

log = logging.getLogger(__name__)

READER = "card reader"  # in the audit trail


def present_badge(service: Service, badge: Badge, actor: str, *, may_open: bool = True) -> dict[str, Any]:
    """An unknown badge gets the same answer as a known one, and then fails like a wrong eye."""
    people, gate = service.store.people, service.gate
    person_id = people.holder_of(badge)
    guessing = gate.badges.note(badge, known=person_id is not None, now=time.monotonic())
    if person_id and may_open and _is_card_only(service, person_id):
        finding = Finding(Reason.LOCKED_OUT if guessing else Reason.CARD_ONLY, person_id)
        return {"decision": gate.decide(finding, actor=actor).to_json()}
    service.store.record(
        Event(Kind.CLAIM, None, None if person_id else "unknown_badge", person_id, actor, "badge")
    )
    service.claims.make(person_id, time.monotonic())
    return {"valid_seconds": CLAIM_LIFETIME}


def on_card_read(service: Service, badge: Badge | None) -> None:
    """For the card reader's thread, which no fault of the store may end."""
    reader = service.devices and service.devices.card_reader
    assert reader
    try:
        if badge is None:
            service.store.health.note(Event(Kind.CLAIM, reason="unreadable_card", actor=READER))
            reader.show("denied")
        elif "decision" not in present_badge(service, badge, READER):
            reader.show("retry", CLAIM_LIFETIME)  # amber, while the door waits for the eye
    except StoreError as error:
        log.error("A card was not acted on: %s", error)
        reader.show("fault")


def _is_card_only(service: Service, person_id: str) -> bool:
    with suppress(DamagedRecord):
        return bool((person := service.store.people.get(person_id)) and person.card_only)
    return False
