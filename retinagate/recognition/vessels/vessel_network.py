"""Step 3b: a small U-Net says which of the lines are vessels, and whether the picture is a retina at all."""

from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np

from retinagate.recognition.network import Network
from retinagate.recognition.picture.filters import blur, enlarge, shrink, shrink_inside
from retinagate.recognition.picture.images import Array

PLANES = 8
PRIOR_WEIGHT, PRIOR_OFFSET, HALO = 3.5, 5.05, 0.7  # tuned on STARE and CHASE together
QUIET = 0.002  # log units: half a grey level in a well-lit picture; less deviation is not amplified further


class Subject(IntEnum):
    RETINA = 0
    BLURRED_RETINA = 1
    OTHER = 2


@dataclass(frozen=True)
class Vessels:
    """The planes have half the side of the picture."""

    detail: Array  # of the picture, as the network saw it: from -3 for dark marks to 3 for bright ones
    strength: Array  # 1 is the usual level of a vessel map
    probability: Array  # that a pixel lies on a vessel
    subjects: Array  # a log odds to each Subject
    survey: Array  # how much of each texture that the network knows is in the picture; never negative

    @property
    def prior(self) -> Array:
        """For EM. The strength also spreads over a vessel's halo, so dividing by it keeps vessels slim."""
        belief = cv2.log(self.probability + 0.02) - HALO * cv2.log(np.maximum(self.strength, 0) + 0.2)
        return np.asarray(PRIOR_WEIGHT * belief + PRIOR_OFFSET)


def recognise_vessels(planes: Array, network: Network) -> Vessels:
    [(strength, log_odds)], [subjects], [survey] = network.run(planes[None])
    return Vessels(planes[:4].mean(0), strength, (1 + np.tanh(log_odds / 2)) / 2, subjects, survey)


def network_planes(corrected: Array, vesselness: Array, field: Array) -> Array:
    """What the network sees. `corrected` has twice the side of the other two; the last plane is the field."""
    side = len(field)
    level = cv2.log(corrected)
    small = shrink(level, side)
    local_mean = blur(shrink_inside(small, field, side // 4)[0], 1)
    detail = level - enlarge(local_mean, 2 * side)
    deviation = blur(shrink_inside(shrink(abs(detail), side), field, side // 8)[0], 1) + QUIET
    gain = enlarge(1 / deviation, side)
    planes = np.empty((PLANES, side, side), np.float32)
    planes[:4].reshape(2, 2, side, side)[:] = detail.reshape(side, 2, side, 2).transpose(1, 3, 0, 2)
    planes[4] = vesselness
    planes[:5] = 3 * np.tanh(planes[:5] * (gain / 4))  # a soft limit, or bold dirt would drown the rest
    planes[5] = enlarge(np.log(deviation) + 4, side)
    planes[6] = enlarge(2 * (local_mean - cv2.mean(small, field)[0]), side)
    planes[7] = 1
    planes *= field.astype(np.float32)
    return planes
