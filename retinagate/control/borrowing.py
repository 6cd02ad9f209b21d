"""How a call gets the camera. Meanwhile the door decides nothing."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from retinagate.access.audit import Event, Kind
from retinagate.control.protocol import Caller
from retinagate.control.service import Service
from retinagate.door.display import LENT, State
from retinagate.door.gaze_challenge import Challenger
from retinagate.door.learning import stored_lens
from retinagate.door.session import Audience, CameraSession
from retinagate.errors import RetinagateError
from retinagate.hardware.camera.frame import Camera
from retinagate.hardware.camera.sources import started_camera
from retinagate.recognition.lens import Lens

Seconds = Annotated[float, Field(gt=0, le=600)]
Report = Callable[[dict[str, Any]], None]


def as_events(caller: Caller) -> tuple[Caller, Report]:
    """For a screen: each line that is said is a JSON object with an `event`, and words are a `message`."""

    def report(event: dict[str, Any]) -> None:
        caller.say(json.dumps(event))

    return replace(caller, say=lambda text: report({"event": "message", "text": text})), report


def lens_of(service: Service) -> Lens:
    return service.devices.lens if service.devices else stored_lens(service.store)


def challenger_of(service: Service) -> Challenger | None:
    lights = service.devices.lights if service.devices else None
    return Challenger(lights, service.matcher().closest) if lights else None


def borrow_camera(
    service: Service, caller: Caller, timeout: float, interrupt: bool = False, notice: State = LENT
) -> AbstractContextManager[Camera]:
    """From the door or, where no daemon runs, by opening it. `timeout` bounds the wait."""
    if service.lifecycle.state == "starting":
        raise RetinagateError("The daemon is still starting. Try again in a moment.")
    if service.devices:
        return service.devices.camera.borrow(timeout, caller.say, interrupt, notice)
    return started_camera(service.config.camera)


@contextmanager
def camera_session(
    service: Service,
    caller: Caller,
    timeout: float,
    notice: State = LENT,
    report: Report | None = None,
    interrupt: bool = False,
) -> Iterator[CameraSession]:
    """`timeout` covers the wait for the camera and all that follows."""

    def check_wanted() -> None:
        caller.require_present()
        if service.lifecycle.stopping.is_set():
            raise RetinagateError("The daemon is stopping.")

    deadline, is_live = time.monotonic() + timeout, service.config.camera.is_live
    with borrow_camera(service, caller, timeout, interrupt, notice) as camera:
        if problem := camera.health().problem:
            raise RetinagateError(problem)
        if report:  # which shows the caller whoever looks in, even if nothing comes of it
            service.store.record(Event(Kind.CAPTURED, actor=caller.actor, detail="live view"))
        lights = service.devices.lights if service.devices else None
        audience = Audience(caller.say, check_wanted, report)
        yield CameraSession(camera, lens_of(service), lights, deadline, is_live, audience)
