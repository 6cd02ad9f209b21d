"""Step 6: the features of an aligned pair, which the LDA scores."""

import math

import numpy as np

from retinagate.recognition.matching.correlation import correlate
from retinagate.recognition.matching.movement import Placement, measure_movement
from retinagate.recognition.matching.overlay import Overlay
from retinagate.recognition.matching.pair_check import check_pair
from retinagate.recognition.network import Network
from retinagate.recognition.picture.images import Array

# Each feature with its explanation. All are 0 for a pair that cannot be aligned.
FEATURES = {
    "whole": "correlation of the vessel maps",
    "top": "the same in the upper half",
    "bottom": "the same in the lower half",
    "left": "the same in the left half",
    "right": "the same in the right half",
    "throughout": "mean correlation of small tiles",
    "tree": "correlation of the EM trees",
    "overlap": "size of what both pictures show",
    "check": "the pair check: one eye from 0.5 up",
    "movement": "how far the eye moved against the camera",
}
ODDS = 40.0  # the range of the pair check's log odds that is spread from 0 to 1


def measure_features(overlay: Overlay, a: Placement, b: Placement, pair_check: Network) -> Array:
    size = math.sqrt(overlay.overlap.mean() / (math.pi / 4))  # a whole round field has size 1
    movement = measure_movement(overlay, a, b)
    check = max(0, 0.5 + check_pair(overlay, movement, pair_check) / ODDS)
    return np.array([*correlate(overlay), size, check, movement])
