"""A person's turn at a borrowed camera, with prompts: for an enrolment, a check or a login."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from retinagate.access.attempt import Finding
from retinagate.access.decision import Outcome, Reason
from retinagate.door.frames import FrameAttempts, Probe, Viewfinder, pixels_of
from retinagate.errors import CallerGone, RetinagateError, UnusableImage
from retinagate.hardware.camera.frame import Camera, Frame
from retinagate.hardware.clock import Timer
from retinagate.recognition.picture.images import Array
from retinagate.recognition.template import Template

POLL = 0.1  # s between looks at the caller, the clock and the camera's health
ADVICE_SPACING = 1.5  # s; a person cannot read faster


class CameraSession:
    """`say` prompts the person, and `check_wanted` raises once nobody waits for the result."""

    def __init__(
        self,
        camera: Camera,
        deadline: float,
        is_live: bool,
        say: Callable[[str], None],
        check_wanted: Callable[[], None],
    ) -> None:
        self._camera, self._deadline, self._is_live = camera, deadline, is_live
        self.say, self._check_wanted = say, check_wanted
        self._refusal: UnusableImage | None = None
        self._advice = Timer(ADVICE_SPACING)

    def attempt(self, examine: Callable[[Probe], str | Reason | None]) -> Finding:
        """One attempt as at the door. Unusable pictures bring advice, and the wait goes on."""
        self.say("Look into the camera.")
        attempts = FrameAttempts()
        with suppress(CallerGone):  # hanging up must not keep a failure from being counted
            for frame in self._frames():
                if probe := attempts.follow(frame):
                    attempts.note(examine(probe))
                finding = attempts.finding_after(frame)
                if finding and finding.reason.outcome is Outcome.RETRY:
                    self._advise(UnusableImage(finding.reason.message, finding.reason), frame)
                    attempts.abandon()
                elif finding:
                    return finding
        attempts.finish()
        if (finding := attempts.take_finding()) and finding.reason is Reason.NO_MATCH:
            return finding
        raise self._timed_out()

    def capture(self, spacing: float, keep: Callable[[Template, Array], None]) -> None:
        """Offer eyes to `keep` until it raises no UnusableImage; live ones only after `spacing` s."""
        view, not_before = Viewfinder(), time.monotonic() + spacing
        for frame in self._frames():
            if view.is_empty(frame) or (self._is_live and frame.taken < not_before):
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
            self._check_wanted()
            if frame := self._camera.next_frame(POLL):
                yield frame
            health = self._camera.health()
            if health.problem:
                raise RetinagateError(health.problem)
            if health.state == "ended":
                return

    def _advise(self, refusal: UnusableImage, frame: Frame) -> None:
        self._refusal = UnusableImage(refusal.reason, refusal.code)  # without the traceback and its pixels
        if self._advice.due() or frame.single:
            self.say(refusal.reason)

    def _timed_out(self) -> UnusableImage:
        if self._refusal:
            return UnusableImage(
                f"No usable picture came in time. {self._refusal.reason}", self._refusal.code
            )
        return UnusableImage("Nobody looked into the camera in time.", Reason.NO_RETINA)
