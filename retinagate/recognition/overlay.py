"""Step 5c: one eye laid over another, less whatever may belong to the camera.

Dust, fibres and reflections are in the same place in every picture of one camera. So wherever the eye
has not moved, a mark that is strong in both pictures proves nothing, and is left out. A steady gaze
still matches, on the fine vessels between those marks.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from retinagate.recognition.filters import blur, enlarge, shrink, square
from retinagate.recognition.images import Array
from retinagate.recognition.registration import Warp, terms
from retinagate.recognition.vessel_map import SIDE, VesselMap

STILL = 8.0  # px; dirt shifts a little with the focus
STRONG = 5  # level of the vessel map
TILES = 12  # along each side
POLISH_ROUNDS = 2
HOPELESS = 0.08  # correlation below which polishing cannot make a match
DAMPING = 0.02  # holds the warp where the maps say little
OVERSHOOT = 1.3  # noise in the gradients makes each step too short
_COARSE = SIDE // 4


def _centres(count: int) -> Array:
    along = (np.arange(count) + 0.5) * SIDE / count - 0.5
    return (along + 1j * along[:, None]).astype(np.complex64)


_PIXEL_TERMS, _TILE_TERMS = (terms(_centres(count).ravel()) for count in (SIDE, TILES))
_COARSE_CENTRES = _centres(_COARSE)
_COARSE_TERMS = terms(_COARSE_CENTRES).astype(np.complex64)


def fixed_places(a: tuple[float, ...], b: tuple[float, ...]) -> Array:
    """Where a mark of the camera would lie in the second map: fixed to the aperture, or to the frame."""
    x = (a[0] - b[0] + _COARSE_CENTRES.real / SIDE * a[2]) / b[2]
    y = (a[1] - b[1] + _COARSE_CENTRES.imag / SIDE * a[3]) / b[3]
    return np.stack([_COARSE_CENTRES, (x + 1j * y) * SIDE])


@dataclass(frozen=True, eq=False)
class Overlay:
    """Its planes are in the pixels of `a`."""

    a: VesselMap
    b: VesselMap
    warp: Warp
    fixed: Array  # from `fixed_places`

    def lay(self, plane: Array) -> Array:
        """A plane of `b`, moved over `a`."""
        method = cv2.INTER_NEAREST if plane.dtype == np.uint8 else cv2.INTER_LINEAR
        return cv2.remap(plane, self._places, None, method)  # type: ignore[call-overload,no-any-return]

    @cached_property
    def laid(self) -> Array:
        return self.lay(self.b.detail)

    @cached_property
    def overlap(self) -> Array:
        return np.asarray(self.a.field & self.lay(self.b.field))

    @cached_property
    def still(self) -> Array:
        near = abs(_COARSE_TERMS @ self.warp - self.fixed).min(0) < STILL
        return np.asarray(enlarge(near.view(np.uint8), SIDE) & self.overlap)

    @cached_property
    def still_share(self) -> float:
        return cv2.countNonZero(self.still) / max(1, cv2.countNonZero(self.overlap))

    @cached_property
    def suspect(self) -> Array:
        """Marks that stayed in place and are strong in both eyes."""
        if not self.still_share:
            return self.still
        in_a, in_b = (cv2.dilate(eye.levels, square(3)) for eye in (self.a, self.b))
        shared = (np.minimum(in_a, self.lay(in_b)) >= STRONG).view(np.uint8)
        return np.asarray(cv2.dilate(shared, square(3)) & self.still)

    @cached_property
    def weight(self) -> Array:
        """1 on the pixels that count as evidence."""
        return np.asarray(self.overlap & ~self.suspect, np.float32)

    @cached_property
    def evidence(self) -> tuple[Array, Array]:
        """The detail of both eyes, on the pixels that count."""
        return self.a.detail * self.weight, self.laid * self.weight

    @cached_property
    def promising(self) -> bool:
        a, b = self.evidence
        return bool(np.vdot(a, b) > HOPELESS * np.sqrt(np.vdot(a, a) * np.vdot(b, b)))

    def polished(self) -> "Overlay":
        """Keypoints place a warp to about a pixel; Gauss-Newton steps on the maps themselves do the rest."""
        overlay = self
        for _ in range(POLISH_ROUNDS):
            if overlay.promising:
                overlay = replace(overlay, warp=overlay.warp + overlay._correction())
        return overlay

    def without_shared_marks(self) -> tuple[VesselMap, VesselMap]:
        """Both maps, less what they share here: if that was dirt, the eyes lie elsewhere."""
        levels = self.a.levels, self.lay(self.b.levels)
        wide = [cv2.dilate(plane, square(3)) for plane in levels]
        shared = np.maximum(np.minimum(levels[0], wide[1]), np.minimum(wide[0], levels[1])) >= STRONG
        in_a, in_b = shared.view(np.uint8), np.zeros_like(self.b.field)
        x, y = np.rint(self._places[shared]).clip(0, SIDE - 1).astype(int).T
        in_b[y, x] = 1
        return self.a.without(cv2.dilate(in_a, square(3))), self.b.without(cv2.dilate(in_b, square(3)))

    @cached_property
    def _places(self) -> Array:
        return np.asarray(_PIXEL_TERMS @ self.warp.view(np.float32).reshape(6, 2)).reshape(SIDE, SIDE, 2)

    def _correction(self) -> Warp:
        both, error = blur(self.a.detail + self.laid, 1), blur(self.a.detail - self.laid, 1)
        dx, dy = (cv2.Sobel(both, -1, *axis, ksize=1, scale=1 / 4) * self.weight for axis in ((1, 0), (0, 1)))
        xx, xy, yy, x_error, y_error = (
            shrink(product, TILES).ravel() for product in (dx * dx, dx * dy, dy * dy, dx * error, dy * error)
        )
        normal = np.block([[_TILE_TERMS.T * w @ _TILE_TERMS for w in row] for row in ((xx, xy), (xy, yy))])
        pull = np.concatenate([x_error @ _TILE_TERMS, y_error @ _TILE_TERMS])
        step = np.linalg.solve(normal + DAMPING * np.eye(12), pull)
        return np.asarray((step[:6] + 1j * step[6:]) * self.warp[1] * (2 / SIDE) * OVERSHOOT, np.complex64)
