"""Step 5a: corners of the vessel map, each with an upright SIFT descriptor of one size.

The field of view has fixed the scale and a head tilts little, so the search over scales and
orientations, which takes most of SIFT's time, is left out.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from retinagate.recognition.picture.filters import blur, shrink
from retinagate.recognition.picture.images import Array

COUNT = 300
SPACING = 4  # px between corners
SMOOTH = 2.0  # px
CORNER_BLOCK = 5  # px
CELL = 4.4  # px; a descriptor has 4 x 4 cells
POOL = 0.23  # sigma over which a cell gathers gradients, in half-size pixels to each pixel of its side
FOCUS = 0.4  # a direction takes the gradients whose cosine to it is above this
TILTS = tuple(np.radians([-16, 16]))  # a descriptor serves for about 15 degrees to either side
LENGTH = 128

_ANGLES = np.arange(8) * np.pi / 4
_GRID = (np.arange(-1.5, 2) + 1j * np.arange(-1.5, 2)[:, None]).ravel().astype(np.complex64)


@dataclass(frozen=True, eq=False)
class Keypoints:
    points: Array  # complex x + iy, strongest first
    smooth: Array  # the map, at half its size
    tilt: float = 0.0  # radians by which the descriptors are turned

    @cached_property
    def descriptors(self) -> Array:
        return self.describe(CELL)

    @cached_property
    def tilted(self) -> list[Array]:
        """The descriptors as they would be with the head tilted by each of TILTS."""
        return [replace(self, tilt=tilt).descriptors for tilt in TILTS]

    def describe(self, cell: float) -> Array:
        """A unit row to each point."""
        if not len(self.points):
            return np.zeros((0, LENGTH), np.float32)
        dx, dy = (cv2.Sobel(self.smooth, -1, *axis, ksize=1) for axis in ((1, 0), (0, 1)))
        gradient = cv2.merge([dx, dy, cv2.magnitude(dx, dy)])
        cell_centres = self.points[:, None] + cell * complex(np.exp(1j * self.tilt)) * _GRID
        places = ((cell_centres - 0.5 - 0.5j) / 2).view(np.float32).reshape(-1, 16, 2)
        angles = _ANGLES + self.tilt
        directions = np.column_stack([np.cos(angles), np.sin(angles), np.full(8, -FOCUS)])
        cells = []
        for four in directions.reshape(2, 4, 3):  # OpenCV is quick on up to four planes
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
