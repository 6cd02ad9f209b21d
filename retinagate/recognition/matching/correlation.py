"""Step 6: how well two aligned eyes agree, as the features that the LDA scores."""

import cv2
import numpy as np

from retinagate.recognition.matching.dirt_check import shares_only_dirt
from retinagate.recognition.matching.overlay import TILES, Overlay
from retinagate.recognition.picture.filters import shrink, square
from retinagate.recognition.picture.images import Array

FEATURES = (
    "whole",
    "top",
    "bottom",
    "left",
    "right",
    "throughout",
    "tree",
    "overlap",
    "steady",
)
MIN_SHARE = 0.3  # of a tile, to count as part of the overlap
MIN_TILES = 24
TRUSTED_TREE = (0.58, 0.82)  # share of the tree found again: from no trust in a still overlay to full trust
SMALL_TREE = 100 * 6**3  # added to a tree's boldness, so that a few strokes cannot be "all found"
WORTH_CHECKING = 0.05  # correlation; dirt below it scores no more than strangers do by chance


def correlate(overlay: Overlay) -> Array:
    """The values of FEATURES; all 0 where the eyes barely overlap, or what they share is dirt."""
    counted = shrink(overlay.overlap * 255, TILES) > 255 * MIN_SHARE
    if np.count_nonzero(counted) < MIN_TILES:
        return np.zeros(len(FEATURES))
    if overlay.correlation > WORTH_CHECKING and shares_only_dirt(overlay):
        return np.zeros(len(FEATURES))
    mass = shrink(overlay.weight, TILES) + 1e-6
    moments = _tile_moments(overlay, mass)
    x, y = (round(float(mass.sum(axis) @ (np.arange(TILES) + 0.5) / mass.sum())) for axis in (0, 1))
    parts = moments, moments[:, :y], moments[:, y:], moments[:, :, :x], moments[:, :, x:]
    by_part = _correlation(np.transpose([part.sum((1, 2)) for part in parts]))
    throughout = _correlation(moments)[counted].mean()  # each tile has one vote, however strong its marks

    trees = overlay.a.tree, overlay.lay(overlay.b.tree)
    still = overlay.still_share
    # A film of fine dirt is too faint to be left out as a mark, yet it lines up all over two strangers.
    # Their trees do not: so an eye that has not moved counts only as far as its tree is found again.
    trust = float(np.interp(_tree_found(overlay, *trees), TRUSTED_TREE, (0, 1))) if still else 0.0
    # Chance correlation falls with the root of the area; a whole round field has size 1.
    size = np.sqrt(mass.mean() / (np.pi / 4))
    agreement = np.array([*by_part, throughout, _tree_correlation(*trees, overlay.weight > 0)])
    return np.array([*agreement * size * (1 - still * (1 - trust)), size, size * still * trust])


def _tile_moments(overlay: Overlay, mass: Array) -> Array:
    """Covariance and the two variances of each tile."""
    planes = overlay.evidence
    sums = [shrink(plane, TILES) for plane in planes]
    products = (0, 1), (0, 0), (1, 1)
    return np.stack([shrink(planes[i] * planes[j], TILES) - sums[i] * sums[j] / mass for i, j in products])


def _correlation(moments: Array) -> Array:
    return np.asarray(moments[0] / np.sqrt(np.maximum(moments[1] * moments[2], 0) + 1e-3))


def _tree_correlation(a: Array, b: Array, used: Array) -> float:
    area, in_a, in_b, in_both = (np.count_nonzero(mask & used) for mask in (used, a, b, a & b))
    moments = [in_both * area - in_a * in_b, in_a * (area - in_a), in_b * (area - in_b)]
    return float(_correlation(np.array(moments, float)))


def _tree_found(overlay: Overlay, a: Array, b: Array) -> float:
    """The share of one tree that lies on the other: here or, for marks erased as the camera's, in place.

    Bold vessels count most: one eye shows them in any picture, so they are the ones that strangers lack.
    """
    shares = []
    for eye, other, levels, tree, other_tree in (
        (overlay.a, overlay.b, overlay.a.levels, a, b),
        (overlay.b, overlay.a, overlay.lay(overlay.b.levels), b, a),
    ):
        tested, erased = levels * (tree & overlay.overlap), eye.levels * (eye.tree & ~eye.field)
        found = _boldness(tested, other_tree) + _boldness(erased, other.tree)
        shares.append(found / (_boldness(tested) + _boldness(erased) + SMALL_TREE))
    return max(shares)  # the poorer picture shows less of the tree


def _boldness(levels: Array, near: Array | None = None) -> float:
    """The sum of the cubed levels: all, or those within a pixel of `near`."""
    counts = cv2.calcHist([levels], [0], None if near is None else cv2.dilate(near, square(3)), [16], [0, 16])
    return float(counts.ravel() @ np.arange(16.0) ** 3)
