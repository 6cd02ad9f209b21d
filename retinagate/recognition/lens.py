"""Notices dirt on the lens: the one thing that stays in place while different eyes come and go."""

from collections import deque

import numpy as np

from retinagate.recognition.comparison import compare
from retinagate.recognition.images import Array
from retinagate.recognition.template import Template

EYES = 8
STRONG = 7  # level of the vessel map
SHARED = 0.75  # of the eyes
DIRTY_PIXELS = 40


class LensWatch:
    def __init__(self) -> None:
        self._eyes: deque[Template] = deque(maxlen=EYES)
        self.dirty = False

    def observe(self, template: Template) -> None:
        """An eye that is among the last few takes its own place: its vessels recur too, and are no dirt."""
        for eye in self._eyes:
            if compare(eye, template).match:
                self._eyes.remove(eye)
                break
        self._eyes.append(template)
        if len(self._eyes) == EYES:
            self.dirty = bool(np.count_nonzero(self._shared()) > DIRTY_PIXELS)

    def _shared(self) -> Array:
        return np.asarray(np.mean([eye.vessels.levels >= STRONG for eye in self._eyes], axis=0) >= SHARED)
