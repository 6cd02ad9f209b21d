"""Step 5a: corners of the vessel map, each with an upright SIFT descriptor of one size.

The field of view has fixed the scale and a head tilts little, so the search over scales and
orientations, which takes most of SIFT's time, is left out.
"""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from retinagate.recognition.picture.filters import blur, shrink
from retinagate.recognition.picture.images import Array

COUNT = 256
SPACING = 4  # px between corners
SMOOTH = 2.0  # px
CORNER_BLOCK = 5  # px
CELL = 4.4  # px; a descriptor has 4 x 4 cells
POOL = 0.23  # sigma over which a cell gathers gradients, in half-size pixels to each pixel of its side
FOCUS = 0.4  # a direction takes the gradients whose cosine to it is above this
TILTS = tuple(np.radians([-18, 18]))  # a descriptor serves for about 15 degrees to either side
LENGTH = 128

_ANGLES = np.arange(8) * np.pi / 4
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), np.full(8, -FOCUS)])
_GRID = (np.arange(-1.5, 2) + 1j * np.arange(-1.5, 2)[:, None]).ravel().astype(np.complex64)


@dataclass(frozen=True, eq=False)
class Keypoints:
    points: Array  # complex x + iy, strongest first
    smooth: Array  # the map, at half its size
    _pooled: dict[float, list[Array]] = field(default_factory=dict)  # by the size of a cell

    @cached_property
    def descriptors(self) -> Array:
        return self.describe(CELL)

    @cached_property
    def tilted(self) -> Array:
        """The descriptors as they would be with the head tilted by each of TILTS."""
        return np.stack([self.describe(CELL, tilt) for tilt in TILTS])

    def describe(self, cell: float, tilt: float = 0, count: int = COUNT) -> Array:
        """A unit row to each of the `count` strongest points. `tilt` is in radians, and below 45 degrees."""
        if not len(self.points):
            return np.zeros((0, LENGTH), np.float32)
        cell_centres = self.points[:count, None] + cell * complex(np.exp(1j * tilt)) * _GRID
        places = ((cell_centres - 0.5 - 0.5j) / 2).view(np.float32).reshape(-1, 16, 2)
        cells = np.stack(
            [cv2.remap(planes, places, None, cv2.INTER_LINEAR) for planes in self._pool(cell)], 1
        )
        if tilt:  # each direction takes a share of its neighbour's gradients
            by_direction = np.concatenate([cells[:, 0], cells[:, 1]], -1).reshape(-1, 8)
            share = abs(tilt) / (np.pi / 4)
            turn = (1 - share) * np.eye(8) + share * np.roll(np.eye(8), int(np.sign(tilt)), 0)
            cells = (by_direction @ turn.astype(np.float32)).reshape(-1, 16, 2, 4).swapaxes(1, 2)
        root = np.sqrt(cells.reshape(-1, LENGTH))
        return unit_rows(root - root.mean(1, keepdims=True))

    def _pool(self, cell: float) -> list[Array]:
        """The gradient along eight directions, gathered over a cell. OpenCV is quick on up to four planes."""
        if cell not in self._pooled:
            dx, dy = (cv2.Sobel(self.smooth, -1, *axis, ksize=1) for axis in ((1, 0), (0, 1)))
            gradient = cv2.merge([dx, dy, cv2.magnitude(dx, dy)])
            along = (cv2.transform(gradient, four) for four in _DIRECTIONS.reshape(2, 4, 3))
            self._pooled[cell] = [blur(np.maximum(planes, 0), POOL * cell) for planes in along]
        return self._pooled[cell]


def find_keypoints(levels: Array) -> Keypoints:
    smooth = blur(levels, SMOOTH)
    corners = cv2.goodFeaturesToTrack(smooth, COUNT, 0.005, SPACING, blockSize=CORNER_BLOCK)
    points = np.zeros(0, np.complex64) if corners is None else corners.view(np.complex64).ravel()
    return Keypoints(points, shrink(smooth, len(smooth) // 2))


def unit_rows(rows: Array) -> Array:
    return np.asarray(rows / (np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None] + 1e-9))
