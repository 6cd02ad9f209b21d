"""How much of the aperture is lit. A pupil that is off the camera's axis casts a shadow over the rest."""

from dataclasses import dataclass

import cv2
import numpy as np

from retinagate.recognition.picture.field_of_view import View
from retinagate.recognition.picture.filters import shrink
from retinagate.recognition.picture.images import Array

SIDE = 32  # px
BRIGHT = 0.94  # the quantile of the retina that sets its level; the optic disc lies above it
SHADOW = 0.3  # of that level; what is darker soon counts for nothing
INSIDE = 0.47  # radius of the part that is measured, which leaves out the aperture's edge

_PLACES = (np.arange(SIDE) + 0.5) / SIDE
_OFFSETS = _PLACES - 0.5 + 1j * (_PLACES[:, None] - 0.5)


@dataclass(frozen=True)
class Light:
    exposure: float  # mean green, 0 to 1
    lit: float  # share of the aperture
    way: str  # from the lit part to the middle of the picture: left, right, up or down


def measure_light(view: View) -> Light:
    aperture = _aperture_in_frame(view.placement)
    level = cv2.medianBlur(shrink(view.green * view.field, SIDE), 3) * aperture
    ranked = np.sort(np.append(level[level > 0], 1e-6))
    lit = np.minimum(level / (SHADOW * ranked[int(BRIGHT * len(ranked))]), 1) ** 3
    quarter_turns = round(float(np.angle(-np.sum(_OFFSETS * lit))) / (np.pi / 2))
    return Light(
        exposure=cv2.mean(view.green, view.field)[0],
        lit=float(lit.sum() / (aperture.sum() + 1)),
        way=("right", "down", "left", "up")[quarter_turns],
    )


def _aperture_in_frame(placement: tuple[float, ...]) -> Array:
    left, top, width, height = placement
    rows, columns = (
        abs(start + size * _PLACES - 0.5) < 0.5 for start, size in ((top, height), (left, width))
    )
    return np.asarray(np.outer(rows, columns) & (abs(_OFFSETS) < INSIDE))
