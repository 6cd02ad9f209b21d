"""The map that a template keeps: how strongly each pixel belongs to a vessel, and the EM tree."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from retinagate.recognition.picture.filters import blur, square
from retinagate.recognition.picture.images import Array

SIDE = 192  # px
TOP_LEVEL = 15  # fits four bits
USUAL_LEVEL = 3.5  # the root mean square of a neighbourhood
DETAIL = 2.5  # px; anything wider than this sigma is lighting or anatomy that strangers share


@dataclass(frozen=True, eq=False)
class VesselMap:
    """Three planes of uint8."""

    levels: Array  # 0 to TOP_LEVEL
    tree: Array  # 1 on the EM tree
    field: Array  # 1 where the retina shows

    @cached_property
    def filled(self) -> Array:
        """The levels, carried smoothly over all that is not field, so that its edges make no pattern."""
        weight = self.field.astype(np.float32)
        levels = self.levels * weight
        around = (blur(levels, 1.2) + 0.1 * cv2.mean(levels, self.field)[0]) / (blur(weight, 1.2) + 0.1)
        return np.asarray(levels + around * (1 - weight))

    @cached_property
    def detail(self) -> Array:
        return np.asarray(self.filled - blur(self.filled, DETAIL))

    @cached_property
    def widened(self) -> Array:
        """The levels, with a pixel of play for the alignment."""
        return cv2.dilate(self.levels, square(3))


def draw_map(strength: Array, tree: Array, field: Array) -> VesselMap:
    levels = np.minimum(cv2.convertScaleAbs(np.maximum(strength, 0), alpha=USUAL_LEVEL), TOP_LEVEL)
    return VesselMap(levels * field, tree.view(np.uint8) & field, field)
