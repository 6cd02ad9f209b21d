"""Notices dirt on the lens: the one thing that stays in place while different eyes come and go."""

from collections import deque

import cv2
import numpy as np

from retinagate.recognition.comparison import compare
from retinagate.recognition.matching.camera_marks import through_frame
from retinagate.recognition.picture.filters import long_parts
from retinagate.recognition.picture.images import Array
from retinagate.recognition.template import Template
from retinagate.recognition.vessels.vessel_map import SIDE

EYES = 8
MARKED = 5  # level of the vessel map
SPECK = 16  # px; the optic disc leaves a wider hole
SHARED = 7 / 8  # of those eyes
DIRTY = 14  # px of the vessel map; clean cameras showed up to 6, and 15 specks at least 16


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
            self.dirty = bool(np.count_nonzero(shares >= SHARED) > DIRTY)


def _marks(eye: Template, placement: tuple[float, ...]) -> Array:
    """Dark marks, and the small holes that bright ones leave, where they lie in a map of that placement."""
    vessels = eye.vessels
    holes = (1 - vessels.field) & ~long_parts(1 - vessels.field, SPECK)
    marks = (vessels.levels >= MARKED).view(np.uint8) | holes.astype(np.uint8)
    matrix = through_frame(eye.placement, placement)
    return np.asarray(cv2.warpAffine(marks, matrix, (SIDE, SIDE), flags=cv2.INTER_NEAREST))
