"""What kind of lines do two aligned pictures share: vessels, fibres, or the grain of a film?

Vessels leave the optic disc and arch towards the fovea, like the field lines from a source to a weaker
sink. Dirt follows no such plan. Each small cell votes for the direction that both pictures show there,
as a vector of twice the angle, so that a line has one direction whichever way it is walked.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from retinagate.recognition.matching.registration import grid
from retinagate.recognition.picture.filters import shrink
from retinagate.recognition.picture.images import Array
from retinagate.recognition.vessels.vessel_map import SIDE

CELLS, TILES = 48, 16  # along each side: a cell has one vote, and a tile one expected direction
FAINT, BOLD = 1.0, 200.0  # squared gradients beyond which a vote fades: noise, and mostly fibres
STRIPES = 0.65  # share of the votes for one direction; stripes line up however far they are slid
SINK, SINK_DISTANCE = 0.4, 65.0  # its strength, and px from the disc
DISC_RADIUS, FALL = 6.0, 0.7  # px; the power of the distance from the disc by which a tile counts for less
DISCS, DISC_REACH = 16, 1.15  # places tried along each side; how far out they lie, in radii of the field


@dataclass(frozen=True)
class SharedLines:
    """Each from 0 to 1."""

    course: float  # how well they follow the plan that fits best
    length: float  # how well the fine ones keep their direction across a tile; grain does not
    density: float  # the mean vote; a film votes everywhere


def _plans() -> Array:
    """A row to each place of the disc, with the fovea to each of four sides: a camera may lie on its side."""
    middle = SIDE / 2 * (1 + 1j)
    discs = (grid(DISCS).ravel() - middle) * DISC_REACH
    from_disc = grid(TILES).ravel() - middle - discs[abs(discs) < DISC_REACH * SIDE / 2, None]
    weight = (abs(from_disc) + DISC_RADIUS) ** -FALL
    weight /= np.sqrt((weight**2).mean(1, keepdims=True))
    flows = (1 / from_disc - SINK / (from_disc - SINK_DISTANCE * 1j**side) for side in range(4))
    plans = np.vstack([weight * (flow.conj() / abs(flow)) ** 2 for flow in flows])
    return plans.astype(np.complex64).view(np.float32)


_PLANS = _plans()


def measure_shared_lines(a: Array, b: Array, overlap: Array, bold: Array) -> SharedLines:
    """`a` and `b` are the maps' detail; `bold` is 1 on what is too strong in both for a fine line."""
    votes = _votes(a, b, overlap)
    fine = votes * (shrink(bold * 255, CELLS) < 40)[..., None]
    cast = _mean_vote(votes)
    striped = np.hypot(*cv2.mean(votes)[:2]) > STRIPES * cast
    return SharedLines(
        course=0.0 if striped else float((_PLANS @ shrink(votes, TILES).ravel()).max()) / TILES**2 / cast,
        length=_mean_vote(shrink(fine, TILES)) / _mean_vote(fine),
        density=cast / cv2.mean(overlap)[0],
    )


def _votes(a: Array, b: Array, overlap: Array) -> Array:
    ax, ay, bx, by = (cv2.Sobel(one, -1, *axis) * overlap for one in (a, b) for axis in ((1, 0), (0, 1)))
    cosine, sine, in_a, in_b = (
        shrink(product, CELLS)
        for product in (ay * by - ax * bx, -ax * by - ay * bx, ax * ax + ay * ay, bx * bx + by * by)
    )
    strength = np.sqrt(in_a * in_b)[..., None]
    return np.asarray(np.dstack([cosine, sine]) / (FAINT + strength + strength**2 / BOLD))


def _mean_vote(votes: Array) -> float:
    return float(np.hypot(votes[..., 0], votes[..., 1]).mean()) + 1e-9
