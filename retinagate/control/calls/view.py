"""Pictures for a screen: the live camera, and the dirt that the door has learned."""

from typing import Any

from retinagate.control.borrowing import Seconds, as_events, camera_session, lens_of
from retinagate.control.protocol import Caller
from retinagate.control.service import Service, call
from retinagate.door.preview import data_url


@call()
def live(service: Service, caller: Caller, seconds: Seconds = 60) -> None:
    """Says `view` events until the time is up or the caller hangs up. Meanwhile the door decides nothing."""
    caller, report = as_events(caller)
    with camera_session(service, caller, seconds, report=report, interrupt=True) as session:
        for _ in session.sights():
            pass


@call()
def lens(service: Service, caller: Caller) -> dict[str, Any]:
    """There is no picture while the lens is clean, or has seen too few eyes."""
    pattern = lens_of(service).pattern
    return {
        "dirty": bool(pattern and pattern.dirty),
        "strength": round(pattern.strength, 2) if pattern else 0.0,
        "picture": data_url(pattern.picture(), "png") if pattern else None,
    }
