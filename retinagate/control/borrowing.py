"""How a call gets the camera. Meanwhile the door decides nothing."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Annotated

from pydantic import Field

from retinagate.control.protocol import Caller
from retinagate.control.service import Service
from retinagate.door.display import LENT, State
from retinagate.door.session import CameraSession
from retinagate.errors import RetinagateError
from retinagate.hardware.camera.frame import Camera
from retinagate.hardware.camera.sources import started_camera

Seconds = Annotated[float, Field(gt=0, le=600)]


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
    service: Service, caller: Caller, timeout: float, notice: State = LENT
) -> Iterator[CameraSession]:
    """`timeout` covers the wait for the camera and all that follows."""

    def check_wanted() -> None:
        caller.require_present()
        if service.lifecycle.stopping.is_set():
            raise RetinagateError("The daemon is stopping.")

    deadline, is_live = time.monotonic() + timeout, service.config.camera.is_live
    with borrow_camera(service, caller, timeout, notice=notice) as camera:
        if problem := camera.health().problem:
            raise RetinagateError(problem)
        yield CameraSession(camera, deadline, is_live, caller.say, check_wanted)
