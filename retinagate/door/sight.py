"""What one frame shows of an eye, once the lens pattern has been taken out."""

import hashlib
from dataclasses import dataclass

from retinagate.access.attempt import Sight
from retinagate.access.decision import Reason
from retinagate.access.hint import Hint
from retinagate.errors import UnusableImage
from retinagate.hardware.camera.frame import Frame
from retinagate.recognition.extraction import Steps, trace_view, view_of
from retinagate.recognition.lens import Lens
from retinagate.recognition.model import shipped_model
from retinagate.recognition.picture.field_of_view import View
from retinagate.recognition.picture.images import Array, as_frame
from retinagate.recognition.quality import ENROLMENT_CLARITY, ENROLMENT_LIGHT
from retinagate.recognition.template import Template
from retinagate.recognition.vessels.vessel_network import Subject

_HINTS = {
    Reason.NO_RETINA: Hint.MOVE_CLOSER,
    Reason.TOO_DARK: Hint.MOVE_CLOSER,
    Reason.TOO_BRIGHT: Hint.MOVE_BACK,
    Reason.NO_VESSELS: Hint.HOLD_STILL,
    Reason.POOR_QUALITY: Hint.HOLD_STILL,
}


@dataclass(frozen=True, eq=False)
class Examined(Sight[Template]):
    advice: str = ""  # the trouble, in words
    view: View | None = None  # as the camera gave it
    steps: Steps | None = None

    @property
    def shows_retina(self) -> bool:
        if self.steps is None:
            return self.trouble is not Reason.NO_RETINA
        return self.steps.quality.subject is not Subject.OTHER

    @property
    def shows_lens(self) -> bool:
        """A sharp, wholly lit retina does, even if dirt has made it unusable."""
        quality = self.steps and self.steps.quality
        return bool(quality and quality.subject is Subject.RETINA and quality.light.lit >= ENROLMENT_LIGHT[1])

    def teach(self, lens: Lens) -> None:
        if self.shows_lens and self.view and self.steps:
            lens.learn(self.view, Template.of(self.steps.map, self.clarity, self.view.placement))


def fingerprint(image: Array) -> bytes:
    """Pixels that were seen before are a replay. Recognition reads only green, so only green counts."""
    green = image[..., 1] if image.ndim == 3 else image
    return hashlib.sha256(green.copy().data).digest()[:16]


def pixels_of(frame: Frame) -> Array:
    if frame.image is None:
        raise frame.refusal or UnusableImage(Reason.UNREADABLE.message)
    return frame.image


def examine(frame: Frame, lens: Lens) -> Examined:
    """A good view is one that is wholly lit, and clear enough to enrol."""
    view = steps = template = None
    trouble, advice = None, ""
    try:
        view = view_of(as_frame(pixels_of(frame)))
        steps = trace_view(lens.clear(view), shipped_model().networks.vessels)
        template = steps.template()
    except UnusableImage as refusal:
        trouble, advice = Reason(refusal.code), refusal.reason
    if template and template.clarity < ENROLMENT_CLARITY:
        trouble, advice = Reason.POOR_QUALITY, Reason.POOR_QUALITY.message
    hint = _HINTS.get(trouble) if trouble else None
    if steps and steps.quality.light.lit < ENROLMENT_LIGHT[1] and trouble is not Reason.NO_RETINA:
        hint = Hint(f"move_{steps.quality.light.way}")
        if template:
            trouble, advice = Reason.TOO_DARK, f"Part of the retina is in shadow. {hint.message}"
    picture, clarity = (fingerprint(pixels_of(frame)), template.clarity) if template else (b"", 0.0)
    return Examined(trouble, hint, template, picture, clarity, advice, view, steps)
