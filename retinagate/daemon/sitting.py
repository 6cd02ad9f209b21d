"""A person's turn at a borrowed camera, with prompts: for an enrolment, a check or a login."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Annotated

from pydantic import Field

from retinagate.access.attempt import Finding
from retinagate.access.decision import Outcome, Reason
from retinagate.daemon.frames import Examine, FrameAttempts, Viewfinder, pixels_of
from retinagate.daemon.protocol import Caller, CallerGone
from retinagate.daemon.service import Service
from retinagate.errors import RetinagateError, UnusableImage
from retinagate.hardware.camera.frame import Camera, Frame
from retinagate.recognition.picture.images import Array
from retinagate.recognition.template import Template

Seconds = Annotated[float, Field(gt=0, le=600)]

POLL = 0.1  # s between looks at the caller, the clock and the camera's health
ADVICE_SPACING = 1.5  # s; a person cannot read faster


@contextmanager
def sitting(service: Service, caller: Caller, timeout: float) -> Iterator["Sitting"]:
    """`timeout` covers the wait for the camera and all that follows."""
    deadline = time.monotonic() + timeout
    with service.borrow_camera(timeout, caller.say) as camera:
        if problem := camera.health().problem:
            raise RetinagateError(problem)
        yield Sitting(service, caller, camera, deadline)


class Sitting:
    def __init__(self, service: Service, caller: Caller, camera: Camera, deadline: float) -> None:
        self._service, self._caller, self._camera, self._deadline = service, caller, camera, deadline
        self._refusal: UnusableImage | None = None
        self._advised = float("-inf")

    def attempt(self, examine: Examine, seen: Callable[[bytes], bool]) -> Finding:
        """One attempt as at the door. Unusable pictures bring advice, and the wait goes on."""
        self._caller.say("Look into the camera.")
        frames = FrameAttempts(examine, seen)
        with suppress(CallerGone):  # hanging up must not keep a failure from being counted
            for frame in self._frames():
                finding = frames.take(frame)
                if finding and finding.reason.outcome is Outcome.RETRY:
                    self._advise(UnusableImage(finding.reason.message, finding.reason), frame)
                    frames.attempts.abandon()
                elif finding:
                    return finding
        if (finding := frames.attempts.finish()) and finding.reason is Reason.NO_MATCH:
            return finding
        raise self._timed_out()

    def capture(self, spacing: float, keep: Callable[[Template, Array], None]) -> None:
        """Offer eyes to `keep` until it raises no UnusableImage; live ones only after `spacing` s."""
        is_live = self._service.config.camera.kind in ("device", "stream")
        view, not_before = Viewfinder(), time.monotonic() + spacing
        for frame in self._frames():
            if view.is_empty(frame) or (is_live and frame.taken < not_before):
                continue
            try:
                if template := view.template(frame):
                    keep(template, pixels_of(frame))
                    self._refusal = None
                    return
            except UnusableImage as refusal:
                self._advise(refusal, frame)
        raise self._timed_out()

    def _frames(self) -> Iterator[Frame]:
        while time.monotonic() < self._deadline:
            self._caller.require_present()
            if self._service.stopping.is_set():
                raise RetinagateError("The daemon is stopping.")
            if frame := self._camera.next_frame(POLL):
                yield frame
            health = self._camera.health()
            if health.problem:
                raise RetinagateError(health.problem)
            if health.state == "ended":
                return

    def _advise(self, refusal: UnusableImage, frame: Frame) -> None:
        self._refusal = UnusableImage(refusal.reason, refusal.code)  # without the traceback and its pixels
        if frame.single or time.monotonic() - self._advised > ADVICE_SPACING:
            self._advised = time.monotonic()
            self._caller.say(refusal.reason)

    def _timed_out(self) -> UnusableImage:
        if self._refusal:
            return UnusableImage(
                f"No usable picture came in time. {self._refusal.reason}", self._refusal.code
            )
        return UnusableImage("Nobody looked into the camera in time.", Reason.NO_RETINA)
