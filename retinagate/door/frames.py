"""From a camera's frames to templates and attempts; the door and those who borrow its camera share this."""

import hashlib
import math
from dataclasses import dataclass

from retinagate.access.attempt import FRAME_SPACING, LEAVING, MAX_DURATION, MAX_FRAMES, Attempts, Finding
from retinagate.access.decision import Reason
from retinagate.door.matcher import same_eye
from retinagate.errors import UnusableImage
from retinagate.hardware.camera.frame import Frame
from retinagate.recognition.extraction import extract
from retinagate.recognition.picture.images import Array
from retinagate.recognition.picture.presence import shows_eye
from retinagate.recognition.template import Template

SCENERY = MAX_DURATION + 1.0  # s; what stays unusable for longer has had its `retry`, and counts as nobody


@dataclass(frozen=True)
class Probe:
    """A new picture of an eye, to be compared with the enrolled ones."""

    template: Template
    picture: bytes  # the fingerprint of its pixels
    frames: int  # the most that its attempt may compare; the threshold tightens by this factor


def fingerprint(image: Array) -> bytes:
    """Pixels that were seen before are a replay. Recognition reads only green, so only green counts."""
    green = image[..., 1] if image.ndim == 3 else image
    return hashlib.sha256(green.copy().data).digest()[:16]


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


class FrameAttempts(Attempts[Template]):
    def __init__(self) -> None:
        super().__init__(same_eye)
        self._view = Viewfinder()
        self.template: Template | None = None  # the attempt's newest

    def follow(self, frame: Frame) -> Probe | None:
        """If the frame is to be compared, pass the result to `note`."""
        if not self.present:
            self.template = None
        try:
            if self._view.is_empty(frame):
                self.nothing(frame.taken)
            elif frame.single or self.wants_template(frame.taken):
                return self._look(frame)
        except UnusableImage as refusal:
            self.unusable(refusal.code, frame.taken)
        return None

    def finding_after(self, frame: Frame) -> Finding | None:
        if frame.single:
            self.finish()
        return self.take_finding()

    def _look(self, frame: Frame) -> Probe | None:
        if (template := self._view.template(frame)) is None:
            self.nothing(frame.taken)
            return None
        self.template = template
        probe = Probe(template, fingerprint(pixels_of(frame)), 1 if frame.single else MAX_FRAMES)
        return probe if self.eye(template, probe.picture, frame.taken) else None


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
