"""Step 6a: how well two aligned maps correlate, as a whole and in parts."""

import numpy as np

from retinagate.recognition.matching.overlay import TILES, Overlay
from retinagate.recognition.picture.filters import shrink
from retinagate.recognition.picture.images import Array

MIN_SHARE = 0.3  # of a tile, to count as part of the overlap
FLAT = 0.01  # squared levels; a tile with less variance shows nothing, and its correlation fades


def correlate(overlay: Overlay) -> list[float]:
    """The whole, its top, bottom, left and right, the mean over tiles, and the EM trees."""
    mass = shrink(overlay.overlap, TILES) + 1e-6
    moments = _tile_moments(overlay, mass)
    x, y = (round(float(mass.sum(axis) @ (np.arange(TILES) + 0.5) / mass.sum())) for axis in (0, 1))
    parts = moments, moments[:, :y], moments[:, y:], moments[:, :, :x], moments[:, :, x:]
    by_part = _correlation(np.transpose([part.sum((1, 2)) for part in parts]))
    by_tile = _correlation(moments)[mass > MIN_SHARE]  # each tile has one vote, however strong its marks
    return [*by_part.tolist(), float(by_tile.sum() / max(1, len(by_tile))), _tree_correlation(overlay)]


def _tile_moments(overlay: Overlay, mass: Array) -> Array:
    """Covariance and the two variances of each tile."""
    planes = overlay.evidence
    sums = [shrink(plane, TILES) for plane in planes]
    products = (0, 1), (0, 0), (1, 1)
    return np.stack([shrink(planes[i] * planes[j], TILES) - sums[i] * sums[j] / mass for i, j in products])


def _correlation(moments: Array) -> Array:
    return np.asarray(moments[0] / np.sqrt((abs(moments[1]) + FLAT) * (abs(moments[2]) + FLAT)))


def _tree_correlation(overlay: Overlay) -> float:
    a, b, used = overlay.a.tree, overlay.lay(overlay.b.tree), overlay.overlap > 0
    area, in_a, in_b, in_both = (np.count_nonzero(mask & used) for mask in (used, a, b, a & b))
    moments = [in_both * area - in_a * in_b, in_a * (area - in_a), in_b * (area - in_b)]
    return float(_correlation(np.array(moments, float)))
