"""Notices dirt on the lens: the one thing that stays in place while different eyes come and go."""

from collections import deque

import cv2
import numpy as np

from retinagate.recognition.comparison import compare
from retinagate.recognition.matching.movement import through_frame
from retinagate.recognition.picture.filters import square
from retinagate.recognition.picture.images import Array
from retinagate.recognition.template import Template
from retinagate.recognition.vessels.vessel_map import SIDE

EYES = 8
MARKED = 1.0  # of the picture's detail
RIM = 13  # px; the aperture's edge stays in place too
SHARED = 6 / 8  # of those eyes
DIRTY = 130  # px of the vessel map; discs and foveas in one place gave up to 86, and 45 specks at least 340


class LensWatch:
    def __init__(self) -> None:
        self._eyes: deque[Template] = deque(maxlen=EYES)
        self.dirty = False

    def observe(self, template: Template) -> None:
        """An eye that is among the last few takes its own place: its vessels recur too, and are no dirt."""
        same = next((eye for eye in reversed(self._eyes) if compare(eye, template).match), None)
        if same:
            self._eyes.remove(same)
        self._eyes.append(template)
        if len(self._eyes) == EYES:
            shares = np.mean([_marks(eye, template.placement) for eye in self._eyes], axis=0)
            self.dirty = bool(np.count_nonzero(abs(shares) >= SHARED) > DIRTY)


def _marks(eye: Template, placement: tuple[float, ...]) -> Array:
    """-1 on dark marks and 1 on bright ones, where they lie in a map of that placement."""
    assert eye.detail is not None, "only a template that comes from `extract` shows the lens"
    inside = cv2.erode(eye.vessels.field, square(RIM))
    marks = np.sign(eye.detail) * (abs(eye.detail) > MARKED) * inside
    matrix = through_frame(eye.placement, placement)
    return np.asarray(cv2.warpAffine(marks, matrix, (SIDE, SIDE), flags=cv2.INTER_NEAREST))
