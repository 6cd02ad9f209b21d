"""The map that a template keeps: vesselness at one local contrast, so that faint parts count too."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from retinagate.recognition.picture.filters import blur, enlarge, shrink, shrink_inside, square
from retinagate.recognition.picture.images import Array

SIDE = 192  # px
TOP_LEVEL = 15  # fits four bits
USUAL_LEVEL = 3.5  # given to the local root mean square
LOCAL = 1.5  # sigma of that mean, in 24ths of the side
FLOOR = 0.3  # of the overall mean: keeps plain noise from being raised to full contrast
OFF_TREE = 0.9  # weight of what EM did not take for a vessel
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

    def without(self, mask: Array) -> "VesselMap":
        return replace(self, field=self.field & ~mask)


def draw_map(vesselness: Array, tree: Array, field: Array) -> VesselMap:
    tree = (shrink(tree.view(np.uint8) * 255, SIDE) > 100).view(np.uint8)
    field = (shrink(field * 255, SIDE) > 250).view(np.uint8)
    energy = shrink(vesselness, SIDE)
    local = blur(np.sqrt(shrink_inside(energy, field, 24)[0]), LOCAL)
    gain = enlarge(USUAL_LEVEL / (local + FLOOR * local.mean() + 1e-9), SIDE)
    gain *= tree * np.float32(1 - OFF_TREE) + OFF_TREE
    levels = np.minimum(cv2.convertScaleAbs(np.sqrt(energy) * gain), TOP_LEVEL)
    # Glare and bright dust leave a flat hole. It says nothing about the eye, so it is no part of the field.
    holes: Array = cv2.dilate(cv2.erode((levels == 0).view(np.uint8), square(3)), square(5))
    field &= ~holes
    return VesselMap(levels * field, tree & field, field)
