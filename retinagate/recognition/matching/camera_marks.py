"""What in two pictures may belong to the camera rather than to an eye.

Dust, fibres and reflections are in the same place in every picture of one camera, so they line up
between strangers. A mark that is strong in both pictures at one place therefore proves nothing.
"""

from functools import cached_property
from typing import Protocol

import cv2
import numpy as np

from retinagate.recognition.matching.registration import Warp, grid, terms
from retinagate.recognition.picture.filters import disc, long_parts, square
from retinagate.recognition.picture.images import Array
from retinagate.recognition.vessels.vessel_map import SIDE, VesselMap

STILL = 8.0  # px; dirt shifts a little with the focus
STRONG = 6  # level of the vessel map
BOLD, BOLD_SHADOW = 8, 7  # a mark of this level flattens its surroundings over this width, in px
SCRATCH = 40  # px; vessels of two pictures seldom run together for so long by chance

_POINTS = grid(SIDE // 4)
_TERMS = terms(_POINTS).astype(np.complex64)


def through_frame(a: tuple[float, ...], b: tuple[float, ...]) -> Array:
    """The matrix that takes a map of placement `a` to one of `b`, by their place in the frame."""
    (left, top, width, height), (b_left, b_top, b_width, b_height) = a, b
    across = [width / b_width, 0, (left - b_left) / b_width * SIDE]
    return np.array([across, [0, height / b_height, (top - b_top) / b_height * SIDE]])


class PlacedMap(Protocol):
    """A vessel map and its place in the frame, as a template has them."""

    @property
    def vessels(self) -> VesselMap: ...

    @property
    def placement(self) -> tuple[float, ...]: ...


class CameraMarks:
    """Two templates as if from one camera. Its marks are fixed either to the aperture or to the frame."""

    def __init__(self, a: PlacedMap, b: PlacedMap) -> None:
        self._a, self._b = a.vessels, b.vessels
        self._frame = through_frame(a.placement, b.placement)
        (x_scale, _, x_shift), (_, y_scale, y_shift) = self._frame.tolist()
        in_frame = _POINTS.real * x_scale + x_shift + 1j * (_POINTS.imag * y_scale + y_shift)
        self._fixed = np.stack([_POINTS, in_frame])

    def distance(self, warp: Warp) -> Array:
        """Px from where the warp takes each point of a coarse grid to where a mark of the camera would be."""
        return np.asarray(abs(_TERMS @ warp - self._fixed).min(0))

    @cached_property
    def scratches(self) -> Array:
        """Long marks at one place in both. A straight one lines up with itself even when slid along."""
        return cv2.dilate(long_parts(self._marks_in_a > 0, SCRATCH).view(np.uint8), disc(BOLD_SHADOW))

    def maps_without_marks(self) -> tuple[VesselMap, VesselMap]:
        in_b = _marks(self._b, self._a, cv2.invertAffineTransform(self._frame))
        return self._a.without(self._marks_in_a), self._b.without(in_b)

    @cached_property
    def _marks_in_a(self) -> Array:
        return _marks(self._a, self._b, self._frame)


def _marks(one: VesselMap, other: VesselMap, to_other: Array) -> Array:
    """1 where a map is strong, and the other is too at that place in the aperture or the frame."""
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    fixed = np.maximum(other.widened, cv2.warpAffine(other.widened, to_other, (SIDE, SIDE), flags=flags))
    return np.asarray(np.minimum(one.levels, fixed) >= STRONG).view(np.uint8)


def shared_marks(a: Array, b: Array) -> Array:
    """What is strong in two aligned, widened maps, with the shadow that it casts."""
    shared = np.minimum(a, b)
    strong: Array = cv2.dilate((shared >= STRONG).view(np.uint8), square(3))
    return np.asarray(strong | cv2.dilate((shared >= BOLD).view(np.uint8), disc(BOLD_SHADOW)))
