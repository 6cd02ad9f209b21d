"""Step 5a: corners of the vessel map, each with an upright SIFT descriptor of one size.

The field of view has fixed the scale and a head tilts little, so the search over scales and
orientations, which takes most of SIFT's time, is left out.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from retinagate.recognition.filters import blur, shrink
from retinagate.recognition.images import Array

COUNT = 300
SPACING = 4  # px between corners
SMOOTH = 2.0  # px
CORNER_BLOCK = 5  # px
CELL = 4.4  # px; a descriptor has 4 x 4 cells. So small a patch holds to a tilt of 20 degrees
POOL = 0.23  # sigma over which a cell gathers gradients, in half-size pixels to each pixel of its side
FOCUS = 0.4  # a direction takes the gradients whose cosine to it is above this
LENGTH = 128

_ANGLES = np.arange(8) * np.pi / 4
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), np.full(8, -FOCUS)]).reshape(2, 4, 3)
_GRID = (np.arange(-1.5, 2) + 1j * np.arange(-1.5, 2)[:, None]).ravel().astype(np.complex64)


@dataclass(frozen=True, eq=False)
class Keypoints:
    points: Array  # complex x + iy, strongest first
    smooth: Array  # the map, at half its size

    @cached_property
    def descriptors(self) -> Array:
        return self.describe(CELL)

    def describe(self, cell: float) -> Array:
        """A unit row to each point."""
        if not len(self.points):
            return np.zeros((0, LENGTH), np.float32)
        dx, dy = (cv2.Sobel(self.smooth, -1, *axis, ksize=1) for axis in ((1, 0), (0, 1)))
        gradient = cv2.merge([dx, dy, cv2.magnitude(dx, dy)])
        places = ((self.points[:, None] + cell * _GRID - 0.5 - 0.5j) / 2).view(np.float32).reshape(-1, 16, 2)
        cells = []
        for four in _DIRECTIONS:  # OpenCV is quick on up to four planes
            planes = blur(np.maximum(cv2.transform(gradient, four), 0), POOL * cell)
            cells.append(cv2.remap(planes, places, None, cv2.INTER_LINEAR).reshape(-1, 64))
        root = np.sqrt(np.hstack(cells))
        return unit_rows(root - root.mean(1, keepdims=True))


def find_keypoints(levels: Array) -> Keypoints:
    smooth = blur(levels, SMOOTH)
    corners = cv2.goodFeaturesToTrack(smooth, COUNT, 0.005, SPACING, blockSize=CORNER_BLOCK)
    points = np.zeros(0, np.complex64) if corners is None else corners.view(np.complex64).ravel()
    return Keypoints(points, shrink(smooth, len(smooth) // 2))


def unit_rows(rows: Array) -> Array:
    return np.asarray(rows / (np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None] + 1e-9))
