"""From a camera's frames to templates and attempts; the door and those who borrow its camera share this."""

import math
from collections.abc import Callable

from retinagate.access.attempt import FRAME_SPACING, LEAVING, MAX_DURATION, MAX_FRAMES, Attempts, Finding
from retinagate.access.decision import Reason
from retinagate.access.replay import fingerprint
from retinagate.daemon.matcher import same_eye
from retinagate.errors import UnusableImage
from retinagate.hardware.camera.frame import Frame
from retinagate.recognition.extraction import extract
from retinagate.recognition.picture.images import Array
from retinagate.recognition.picture.presence import shows_eye
from retinagate.recognition.template import Template

SCENERY = MAX_DURATION + 1.0  # s; what stays unusable for longer has had its `retry`, and counts as nobody

# Takes a template and the attempt's bound on compared frames. See `Attempts` for what it returns.
Examine = Callable[[Template, int], str | Reason | None]


def pixels_of(frame: Frame) -> Array:
    if frame.image is None:
        raise frame.refusal or UnusableImage(Reason.UNREADABLE.message)
    return frame.image


class Viewfinder:
    """Is anyone there? A lit corridor passes the quick test, so extraction has the last word."""

    def __init__(self) -> None:
        self._nobody_at = -math.inf  # when extraction last found nobody
        self._unusable_since = math.inf

    def is_empty(self, frame: Frame) -> bool:
        """A spooled file never is: someone took that picture, and waits for an answer."""
        if frame.single:
            return False
        if not shows_eye(pixels_of(frame)):
            self._unusable_since = math.inf
            return True
        return frame.taken - self._nobody_at < FRAME_SPACING

    def template(self, frame: Frame) -> Template | None:
        """None if nobody is there after all. Raises UnusableImage for an eye that cannot be used."""
        try:
            template = extract(pixels_of(frame))
        except UnusableImage as refusal:
            if frame.single:
                raise
            if refusal.code == Reason.NO_RETINA:
                self._unusable_since = math.inf
            elif frame.taken - self._unusable_since < SCENERY:
                self._unusable_since = min(self._unusable_since, frame.taken)
                raise
            self._nobody_at = frame.taken
            return None
        self._unusable_since = math.inf
        return template


class FrameAttempts:
    def __init__(self, examine: Examine, seen: Callable[[bytes], bool]) -> None:
        self._bound = MAX_FRAMES
        self._view = Viewfinder()
        self.attempts = Attempts[Template](lambda template: examine(template, self._bound), same_eye, seen)
        self.template: Template | None = None  # the attempt's newest

    def take(self, frame: Frame) -> Finding | None:
        if not self.attempts.present:
            self.template = None
        self._bound = 1 if frame.single else MAX_FRAMES
        if frame.single:
            finding, at_the_end = self._look(frame), self.attempts.finish()
            return finding or at_the_end
        if self._view.is_empty(frame):
            return self.attempts.nothing(frame.taken)
        return self._look(frame) if self.attempts.wants_template(frame.taken) else None

    def _look(self, frame: Frame) -> Finding | None:
        try:
            template = self._view.template(frame)
        except UnusableImage as refusal:
            return self.attempts.unusable(refusal.code, frame.taken)
        if template is None:
            return self.attempts.nothing(frame.taken)
        self.template = template
        return self.attempts.eye(template, fingerprint(pixels_of(frame)), frame.taken)


class Departure:
    """Waits for an eye to leave a live camera."""

    def __init__(self, now: float) -> None:
        self._view = Viewfinder()
        self._last_seen = now

    def is_over(self, frame: Frame) -> bool:
        if not self._view.is_empty(frame) and frame.taken - self._last_seen >= FRAME_SPACING:
            try:
                if self._view.template(frame):
                    self._last_seen = frame.taken
            except UnusableImage:  # a blurred eye is still there
                self._last_seen = frame.taken
        return frame.taken - self._last_seen >= LEAVING + FRAME_SPACING
