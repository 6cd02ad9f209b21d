"""Aiming the camera, and saving pictures from it. Meanwhile the door decides nothing."""

import time
from functools import partial
from typing import Any

import cv2

from retinagate.access.audit import Event, Kind
from retinagate.control.borrowing import Seconds, borrow_camera, camera_session
from retinagate.control.protocol import Caller
from retinagate.control.service import Service, call
from retinagate.door.mounting_check import MountingCheck
from retinagate.door.session import POLL
from retinagate.door.sight import pixels_of
from retinagate.errors import RetinagateError, UnusableImage
from retinagate.hardware.camera.frame import Frame
from retinagate.recognition.extraction import assess
from retinagate.recognition.picture.images import Array
from retinagate.recognition.template import Template
from retinagate.storage.templates import load_template

BORROW_TIMEOUT = 15.0  # s
READING_SPACING = 0.4  # s; the eye cannot follow numbers that change faster
CAPTURE_SPACING = 1.5  # s, so that two captures are not one frame twice


@call()
def check(service: Service, caller: Caller, seconds: Seconds) -> dict[str, Any]:
    readings, due, advice = [], 0.0, None
    mounting = MountingCheck(service.config.camera.mounting, partial(_enrolled, service))
    with borrow_camera(service, caller, BORROW_TIMEOUT, interrupt=True) as camera:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not service.lifecycle.stopping.is_set():
            caller.require_present()
            frame, health = camera.next_frame(POLL), camera.health()
            if health.problem:
                raise RetinagateError(health.problem)
            if frame and (frame.single or frame.taken >= due):
                due = frame.taken + READING_SPACING
                readings.append(_measure(frame) | {"fps": health.fps})
                caller.say(_describe(readings[-1]))
                if len(service.store.people):
                    mounting.follow(frame)
                if mounting.advice != advice and (advice := mounting.advice):
                    caller.say(advice)
            if health.state == "ended":
                break
    return {
        "source": service.config.camera.label,
        "readings": readings,
        "matching_mounting": mounting.matching and mounting.matching.model_dump(),
        "mounting_advice": mounting.advice,
    }


def _enrolled(service: Service, probe: Template, tries: int) -> list[Template]:
    people = service.store.people
    if not (person_id := service.matcher().identify(probe, tries)):
        return []
    templates = (load_template(people, person_id, number) for _, number, _ in people.index_codes(person_id))
    return list(filter(None, templates))


def _measure(frame: Frame) -> dict[str, Any]:
    focus = exposure = size = None
    try:
        image = pixels_of(frame)
    except UnusableImage as error:
        refusal: UnusableImage | None = error
    else:
        found = assess(image)
        focus, exposure, refusal = found.focus, found.exposure, found.refusal
        size = f"{image.shape[1]}x{image.shape[0]}"
    return {
        "size": size,
        "focus": focus,
        "exposure": exposure,
        "refusal": refusal and refusal.code,
        "advice": refusal and refusal.reason,
    }


def _describe(reading: dict[str, Any]) -> str:
    focus, exposure = (
        "    -" if reading[key] is None else f"{reading[key]:5.3f}" for key in ("focus", "exposure")
    )
    verdict = f"{reading['refusal']}: {reading['advice']}" if reading["refusal"] else "usable"
    return (
        f"{reading['size'] or '-'}  {reading['fps']:4.1f} fps  focus {focus}  exposure {exposure}  {verdict}"
    )


@call()
def capture(service: Service, caller: Caller, seconds: Seconds) -> None:
    """Fills each of the caller's files with one picture of an eye."""
    pictures: list[Array] = []
    with camera_session(service, caller, seconds) as session:
        service.store.record(Event(Kind.CAPTURED, actor=caller.actor, detail=f"{len(caller.files)} asked"))
        for number, file in enumerate(caller.files, 1):
            caller.say(f"Picture {number} of {len(caller.files)}: look into the camera.")
            session.capture(
                CAPTURE_SPACING if number > 1 else 0, lambda _, frame: pictures.append(pixels_of(frame))
            )
            image = pictures.pop()
            file.write(cv2.imencode(".png", image[..., ::-1] if image.ndim == 3 else image)[1].tobytes())
            file.flush()
