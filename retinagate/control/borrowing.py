"""How a call gets the camera. Meanwhile the door decides nothing."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from pydantic import Field

from retinagate.control.protocol import Caller
from retinagate.control.service import Service
from retinagate.door.session import CameraSession
from retinagate.errors import RetinagateError
from retinagate.hardware.camera.frame import Camera
from retinagate.hardware.camera.sources import open_camera

Seconds = Annotated[float, Field(gt=0, le=600)]


@contextmanager
def borrow_camera(
    service: Service, caller: Caller, timeout: float, interrupt: bool = False
) -> Iterator[Camera]:
    """From the door or, where no daemon runs, by opening it. `timeout` bounds the wait."""
    if service.lifecycle.state == "starting":
        raise RetinagateError("The daemon is still starting. Try again in a moment.")
    if service.camera:
        with service.camera.borrow(timeout, caller.say, interrupt) as camera:
            yield camera
        return
    camera = open_camera(service.config.camera)
    camera.start()
    try:
        yield camera
    finally:
        camera.stop()


@contextmanager
def camera_session(service: Service, caller: Caller, timeout: float) -> Iterator[CameraSession]:
    """`timeout` covers the wait for the camera and all that follows."""

    def check_wanted() -> None:
        caller.require_present()
        if service.lifecycle.stopping.is_set():
            raise RetinagateError("The daemon is stopping.")

    deadline, is_live = time.monotonic() + timeout, service.config.camera.kind in ("device", "stream")
    with borrow_camera(service, caller, timeout) as camera:
        if problem := camera.health().problem:
            raise RetinagateError(problem)
        yield CameraSession(camera, deadline, is_live, caller.say, check_wanted)
