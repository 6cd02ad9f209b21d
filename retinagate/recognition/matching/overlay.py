"""Step 5c: one eye laid over another, and the alignment polished."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from retinagate.recognition.matching.registration import Warp, grid, terms
from retinagate.recognition.picture.filters import blur, shrink
from retinagate.recognition.picture.images import Array
from retinagate.recognition.vessels.vessel_map import SIDE, VesselMap

TILES = 12  # along each side
# The correlation that each round of polishing asks for: below it, the round cannot make a match.
WORTH_POLISHING = (0.12, 0.18, 0.22, 0.22)
LEAST_OVERLAP = 0.14  # share of the map; less shows too little to tell vessels from dirt
SETTLED = 0.3  # px, the mean move of a round
DAMPING = 0.02  # holds the warp where the maps say little
OVERSHOOT = 1.3  # noise in the gradients makes each step too short

_PIXEL_TERMS, _TILE_TERMS = (terms(grid(count).ravel()) for count in (SIDE, TILES))


@dataclass(frozen=True, eq=False)
class Overlay:
    """Its planes are in the pixels of `a`."""

    a: VesselMap
    b: VesselMap
    warp: Warp

    def lay(self, plane: Array) -> Array:
        """A plane of `b`, moved over `a`."""
        method = cv2.INTER_NEAREST if plane.dtype == np.uint8 else cv2.INTER_LINEAR
        return cv2.remap(plane, self._places, None, method)

    @cached_property
    def laid(self) -> Array:
        return self.lay(self.b.detail)

    @cached_property
    def overlap(self) -> Array:
        """1 where both pictures show retina."""
        return np.asarray(self.a.field & self.lay(self.b.field), np.float32)

    @cached_property
    def evidence(self) -> tuple[Array, Array]:
        """The detail of both eyes, inside the overlap."""
        return self.a.detail * self.overlap, self.laid * self.overlap

    @cached_property
    def correlation(self) -> float:
        a, b = self.evidence
        return float(np.vdot(a, b) / (np.sqrt(np.vdot(a, a) * np.vdot(b, b)) + 1e-6))

    @property
    def aligned(self) -> bool:
        """Whether the pair is worth scoring. Most strangers are not."""
        return self.correlation >= WORTH_POLISHING[-1] and self.overlap.mean() >= LEAST_OVERLAP

    def polished(self) -> "Overlay":
        """Keypoints place a warp to about a pixel; Gauss-Newton steps on the maps themselves do the rest."""
        overlay = self
        for least in WORTH_POLISHING:
            if overlay.correlation < least:
                break
            correction = overlay._correction()
            overlay = replace(overlay, warp=overlay.warp + correction)
            if abs(_TILE_TERMS @ correction).mean() < SETTLED:
                break
        return overlay

    @cached_property
    def _places(self) -> Array:
        return np.asarray(_PIXEL_TERMS @ self.warp.view(np.float32).reshape(6, 2)).reshape(SIDE, SIDE, 2)

    def _correction(self) -> Warp:
        both, error = blur(self.a.detail + self.laid, 1), blur(self.a.detail - self.laid, 1)
        dx, dy = (
            cv2.Sobel(both, -1, *axis, ksize=1, scale=1 / 4) * self.overlap for axis in ((1, 0), (0, 1))
        )
        xx, xy, yy, x_error, y_error = (
            shrink(product, TILES).ravel() for product in (dx * dx, dx * dy, dy * dy, dx * error, dy * error)
        )
        normal = np.block([[_TILE_TERMS.T * w @ _TILE_TERMS for w in row] for row in ((xx, xy), (xy, yy))])
        pull = np.concatenate([x_error @ _TILE_TERMS, y_error @ _TILE_TERMS])
        step = np.linalg.solve(normal + DAMPING * np.eye(12), pull)
        return np.asarray((step[:6] + 1j * step[6:]) * self.warp[1] * (2 / SIDE) * OVERSHOOT, np.complex64)
