"""A person's turn at a borrowed camera, with prompts: for an enrolment, a check or a login."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from retinagate.access.attempt import Finding
from retinagate.access.challenge import Cue
from retinagate.access.decision import Outcome, Reason
from retinagate.access.hint import Hint
from retinagate.door.frames import FrameAttempts, Probe
from retinagate.door.gaze_challenge import Challenger
from retinagate.door.preview import preview
from retinagate.door.sight import Examined, examine
from retinagate.door.viewfinder import Glance, Viewfinder
from retinagate.errors import CallerGone, RetinagateError, UnusableImage
from retinagate.hardware.camera.frame import Camera, Frame
from retinagate.hardware.clock import Timer
from retinagate.hardware.gpio.fixation import FixationLights
from retinagate.recognition.lens import Lens

POLL = 0.1  # s between looks at the caller, the clock and the camera's health
ADVICE_SPACING = 1.5  # s; a person cannot read faster
PREVIEW_SPACING = 0.08  # s


@dataclass(frozen=True)
class Audience:
    """Whoever holds the camera."""

    say: Callable[[str], None]  # prompts the person
    check_wanted: Callable[[], None]  # raises once nobody waits for the result
    report: Callable[[dict[str, Any]], None] | None = None  # takes previews and progress, for a screen


class CameraSession:
    def __init__(
        self,
        camera: Camera,
        lens: Lens,
        lights: FixationLights | None,
        deadline: float,
        is_live: bool,
        audience: Audience,
    ) -> None:
        self._camera, self.lens, self._lights, self._deadline = camera, lens, lights, deadline
        self._audience, self.say, self.is_live = audience, audience.say, is_live
        self._refusal: UnusableImage | None = None
        self._advice, self._preview = Timer(ADVICE_SPACING), Timer(PREVIEW_SPACING)

    def attempt(
        self, compare: Callable[[Probe], str | Reason | None], challenger: Challenger | None = None
    ) -> Finding:
        """One attempt as at the door. Poor views bring advice, and the wait goes on."""
        self.say("Look into the camera.")
        attempts, hint = FrameAttempts(self.lens, challenger), None
        unmatched: tuple[bytes, ...] = ()
        with suppress(CallerGone):  # hanging up must not keep a failure from being counted
            for frame in self._frames():
                if probe := attempts.follow(frame):
                    attempts.note(compare(probe))
                finding = attempts.finding_after(frame)
                if finding and finding.reason.outcome is not Outcome.RETRY:
                    return finding
                if finding:
                    unmatched += finding.pictures
                    if finding.failed:
                        break
                    attempts.abandon()
                if attempts.sight and attempts.sight.trouble and (finding or attempts.hint):
                    self._advise(UnusableImage(attempts.sight.advice, attempts.sight.trouble), frame)
                if attempts.hint is not hint and (hint := attempts.hint) is Hint.FOLLOW_LIGHT:
                    self.say(hint.message)
        finding = attempts.finish(time.monotonic()) or Finding(Reason.NO_RETINA)
        if finding.reason.outcome is not Outcome.RETRY:
            return finding
        if unmatched := unmatched + finding.pictures:  # the count of poor views ends with this session
            return replace(finding, reason=Reason.NO_MATCH, pictures=unmatched, hint=None)
        raise self._timed_out()

    def capture(self, spacing: float, keep: Callable[[Examined, Frame], bool | None]) -> None:
        """Offer usable eyes to `keep`, live ones only after `spacing` s.

        It raises UnusableImage to refuse one, and returns True to see another all the same.
        """
        not_before = time.monotonic() + spacing * self.is_live
        for frame, sight in self.sights():
            try:
                if sight.template is None:
                    raise UnusableImage(sight.advice, sight.trouble or Reason.NO_RETINA)
                if (frame.taken >= not_before or not self.is_live) and not keep(sight, frame):
                    self._refusal = None
                    return
            except UnusableImage as refusal:
                self._advise(refusal, frame)
        raise self._timed_out()

    def sights(self) -> Iterator[tuple[Frame, Examined]]:
        """Each examined view of an eye, until the time is up. A recording has no frame to spare."""
        viewfinder = Viewfinder(self.lens)
        for frame in self._frames():
            sight = viewfinder.look(frame) if self.is_live else examine(frame, self.lens)
            if isinstance(sight, Examined) and not (self.is_live or frame.single or sight.shows_retina):
                sight = Glance.NOBODY
            if sight is Glance.SAME_EYE:  # not shown either, since the last vessels would lie beside its own
                continue
            shown = sight if isinstance(sight, Examined) else None
            if self._audience.report and frame.image is not None and (self._preview.due() or frame.single):
                self.report("view", **preview(frame.image, shown))
            if isinstance(sight, Examined):
                yield frame, sight

    def report(self, event: str, **fields: object) -> None:
        if self._audience.report:
            self._audience.report({"event": event, **fields})

    def light(self, number: int) -> bool:
        """Turns to the fixation lights one after another. False if none are wired."""
        if self._lights:
            self._lights.play([Cue(time.monotonic(), number % self._lights.count)])
        return self._lights is not None

    def _frames(self) -> Iterator[Frame]:
        while time.monotonic() < self._deadline:
            self._audience.check_wanted()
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
