"""Step 5b: where one eye lies in another: RANSAC for a similarity, then a quadratic warp for the eye's curve.

Points are complex numbers, x + iy, so that a turn with a change of scale is one multiplication.
"""

from collections.abc import Iterator

import numpy as np

from retinagate.recognition.matching.keypoints import Keypoints
from retinagate.recognition.picture.images import Array
from retinagate.recognition.vessels.vessel_map import SIDE

Warp = Array  # six complex weights of `terms`, which take a point of the first eye into the second

MAX_TILT = np.radians(35)
MAX_SCALE = 1.5
MATCHES = 150  # the best ones are kept
SEEDS = 80  # of those, the ones that propose transforms
PROPOSALS = 300
SEED_DISTANCE = (8, 90)  # px; closer pairs give a poor angle, and farther ones feel the eye's curve
TOLERANCE = 3.0  # px
MIN_INLIERS = 5
GUIDE_RADII = (5.0, 3.0)  # px, a round each
MIN_LIKENESS = 0.3  # cosine of two descriptors
STIFFNESS = np.diag([0, 0.05, 0.05, 0.25, 0.25, 0.25])  # a cost to each term's departure from the similarity

_WORSE, _BETTER = np.tril_indices(SEEDS, -1)  # every pair of seeds, the best seeds first


def terms(points: Array) -> Array:
    x, y = points.real * (2 / SIDE) - 1, points.imag * (2 / SIDE) - 1
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=-1)


def grid(count: int) -> Array:
    """The centres of `count` x `count` tiles over the map."""
    along = (np.arange(count) + 0.5) * SIDE / count - 0.5
    return np.asarray(along + 1j * along[:, None], np.complex64)


def find_warps(a: Keypoints, b: Keypoints) -> Iterator[Warp]:
    """The warp that most matches support; then, allowing for a tilted head, the best of the other matches."""
    if min(len(a.points), len(b.points)) < MIN_INLIERS:
        return
    likeness = a.descriptors @ b.descriptors.T
    first = _best_warp(a, b, likeness, *_best_matches(a, b, likeness))
    if first is not None:
        yield first
    for tilted in b.tilted:
        np.maximum(likeness, a.descriptors @ tilted.T, out=likeness)
    source, target = _best_matches(a, b, likeness)
    other = slice(None) if first is None else abs(terms(source) @ first - target) > TOLERANCE
    if (second := _best_warp(a, b, likeness, source[other], target[other])) is not None:
        yield second


def _best_warp(a: Keypoints, b: Keypoints, likeness: Array, source: Array, target: Array) -> Warp | None:
    inliers = _ransac(source, target)
    if np.count_nonzero(inliers) < MIN_INLIERS:
        return None
    return _guide(_fit(source[inliers], target[inliers]), a, b, likeness)


def _best_matches(a: Keypoints, b: Keypoints, likeness: Array) -> tuple[Array, Array]:
    nearest = likeness.argmax(1)
    best = likeness[np.arange(len(nearest)), nearest]
    outdone = likeness.max(0)[nearest] - best  # 0 for mutual nearest neighbours
    order = np.argsort(3 * outdone - best)[:MATCHES]
    return a.points[order], b.points[nearest[order]]


def _ransac(source: Array, target: Array) -> Array:
    """Tries the plausible pairs of the best matches at once. Nothing is random, so results repeat."""
    count = np.searchsorted(_WORSE, len(source))
    first, second = _BETTER[:count], _WORSE[:count]
    base = source[first] - source[second]
    turn = (target[first] - target[second]) / base
    plausible = np.flatnonzero(
        (abs(base) > SEED_DISTANCE[0])
        & (abs(base) < SEED_DISTANCE[1])
        & (abs(np.angle(turn)) < MAX_TILT)
        & (abs(turn) < MAX_SCALE)
        & (abs(turn) > 1 / MAX_SCALE)
    )[:PROPOSALS]
    if not plausible.size:
        return np.zeros(len(source), bool)
    turn, first = turn[plausible, None], first[plausible, None]
    inliers = abs(turn * source + (target[first] - turn * source[first]) - target) < TOLERANCE
    return np.asarray(inliers[inliers.sum(1, dtype=np.uint8).argmax()])


def _guide(warp: Warp, a: Keypoints, b: Keypoints, likeness: Array) -> Warp:
    """Matches each point again, near where the warp puts it, and fits the warp anew."""
    rows, columns = np.divmod(np.flatnonzero(likeness > MIN_LIKENESS), len(b.points))
    a_terms, candidates = terms(a.points), b.points[columns]
    for radius in GUIDE_RADII:
        near = np.flatnonzero(abs((a_terms @ warp)[rows] - candidates) < radius)
        near = near[np.argsort(-likeness[rows[near], columns[near]])]
        near = near[np.unique(rows[near], return_index=True)[1]]
        if len(near) < MIN_INLIERS:
            break
        warp = _fit(a.points[rows[near]], candidates[near])
    return warp


def _fit(source: Array, target: Array) -> Warp:
    """A similarity, plus a bend that stays small where the matches do not demand it."""
    middle, half = source.mean(), SIDE / 2
    centred = source - middle
    turn = np.vdot(centred, target) / np.vdot(centred, centred)
    similarity = np.array([half * (1 + 1j) - middle, half, half * 1j, 0, 0, 0]) * turn
    similarity[0] += target.mean()
    design = terms(source)
    bend = np.linalg.solve(design.T @ design + STIFFNESS, design.T @ (target - design @ similarity))
    return np.asarray(similarity + bend, np.complex64)
