"""Step 6c: how far an eye has moved against the camera. Dirt stays with the camera, so it cannot follow."""

import cv2
import numpy as np

from retinagate.recognition.matching.overlay import Overlay
from retinagate.recognition.matching.registration import grid, terms
from retinagate.recognition.picture.filters import shrink
from retinagate.recognition.picture.images import Array
from retinagate.recognition.vessels.vessel_map import SIDE

Placement = tuple[float, ...]

FAR = 32.0  # px, a sixth of the field, which count as 0.5

_POINTS = grid(24)
_TERMS = terms(_POINTS).astype(np.complex64)


def measure_movement(overlay: Overlay, a: Placement, b: Placement) -> float:
    """From 0 to 1. Dirt is fixed either to the aperture or to the frame, so the lesser movement counts."""
    (x_scale, _, x_shift), (_, y_scale, y_shift) = through_frame(a, b).tolist()
    in_frame = _POINTS.real * x_scale + x_shift + 1j * (_POINTS.imag * y_scale + y_shift)
    moved, inside = _TERMS @ overlay.warp, (shrink(overlay.overlap, len(_POINTS)) > 0).view(np.uint8)
    return as_movement(min(cv2.mean(abs(moved - fixed), inside)[0] for fixed in (_POINTS, in_frame)))


def as_movement(pixels: float) -> float:
    return pixels / (pixels + FAR)


def through_frame(a: Placement, b: Placement) -> Array:
    """The matrix that takes a map of placement `a` to one of `b`, by their place in the frame."""
    (left, top, width, height), (b_left, b_top, b_width, b_height) = a, b
    across = [width / b_width, 0, (left - b_left) / b_width * SIDE]
    return np.array([across, [0, height / b_height, (top - b_top) / b_height * SIDE]])
