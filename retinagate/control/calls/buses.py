"""Pairing with the access panel or the card reader."""

from typing import Annotated, Any, Literal

from pydantic import Field

from retinagate.access.audit import Event, Kind
from retinagate.control.protocol import Caller
from retinagate.control.service import Service, call
from retinagate.errors import RetinagateError, UsageError

LONGEST_PAIRING = 600  # s
STEPS = {
    "panel": "Now have the panel set this reader's key, from the default one.",
    "card_reader": "The reader must have its default key, as when it is new or reset.",
}


@call()
def pair(
    service: Service,
    caller: Caller,
    bus: Literal["panel", "card_reader"],
    seconds: Annotated[float, Field(ge=1, le=LONGEST_PAIRING)] = 120,
) -> dict[str, Any]:
    """Waits until a key is set. Pairing ends with the call, also when the caller hangs up."""
    if not (service.devices and (link := service.devices.buses.get(bus))):
        raise UsageError(f"The running daemon has no [{bus}]. Add it to the config, and restart the daemon.")
    service.store.record(Event(Kind.PAIRING, reason="began", actor=caller.actor, detail=bus))
    caller.say(f"Pairing for up to {seconds:.0f} s. {STEPS[bus]}")
    paired = False
    try:
        paired = link.pair(seconds, caller.is_gone)
    finally:
        outcome = "paired" if paired else "ended"
        service.store.health.note(Event(Kind.PAIRING, reason=outcome, actor=caller.actor, detail=bus))
    if not paired:
        raise RetinagateError(
            f"The {link.peer} was not paired in time, and the default key no longer works. Check the cable, "
            "the address and the baud rate, and that the other end is set to pair."
        )
    return {"bus": bus, "paired": True}
