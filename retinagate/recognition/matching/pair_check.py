"""Step 6b: a small network says whether an aligned pair is one eye, from what it shares and what not.

Correlation cannot tell shared vessels from what is left of shared dirt. Strangers also show lines of
their own between the dirt, and what they share makes no vessel tree.
"""

import cv2
import numpy as np

from retinagate.recognition.matching.overlay import Overlay
from retinagate.recognition.network import Network
from retinagate.recognition.picture.filters import shrink
from retinagate.recognition.picture.images import Array
from retinagate.recognition.vessels.vessel_map import SIDE

PLANES = 5
LEVELS_PER_UNIT = 3  # of the network's input


def check_pair(overlay: Overlay, movement: float, network: Network) -> float:
    """The log odds that the two maps show one eye: the mean of four views, which steadies it."""
    planes = pair_planes(overlay.a.filled, overlay.lay(overlay.b.filled), overlay.overlap, movement)
    swapped = planes[[0, 2, 1, 3, 4]].swapaxes(1, 2)
    views = planes, planes[:, ::-1, ::-1], swapped[:, ::-1], swapped[:, :, ::-1]
    return float(np.mean([network.run(view[None])[0] for view in views]))


def pair_planes(a: Array, b: Array, overlap: Array, movement: float) -> Array:
    """At half the maps' side: what both show, what each shows alone, the movement, and the overlap."""
    both, weight = cv2.min(a, b), overlap / LEVELS_PER_UNIT
    *maps, inside = (
        shrink(one, SIDE // 2) for one in (both * weight, (a - both) * weight, (b - both) * weight, overlap)
    )
    return np.stack([*maps, inside * np.float32(movement), inside])
