"""Step 2b: how much darker than its background each pixel is, equalised, and the distance map.

Lengths are in thousandths of the field's diameter, so that they hold at any working size.
The constants were tuned on STARE and CHASE together.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from retinagate.recognition.picture.filters import blur, disc, enlarge, shrink_inside, square
from retinagate.recognition.picture.images import Array

GRAIN = 0.8  # sigma of the sensor's noise
REFLEX = 6.0  # the bright line along an artery
WIDEST_VESSEL = 28.0
BACKGROUND_SIDE = 80  # px of the copy on which a 5 x 5 median finds the background
BRIGHT_ALLOWANCE = 0.01  # in log units; anything brighter than the background by more is flattened
LETTERING = 0.5  # log units; strokes this bright, as in a bold caption, must not raise the background
LEVELS_PER_MEAN = 12.0  # 8-bit levels given to the mean darkness
CLIP_LIMIT = 8.0
TILES = 8
POWER = 6.0  # leaves only the darkest of each neighbourhood
DARK = 0.04  # of the equalised range


@dataclass(frozen=True)
class Contrast:
    darkness: Array  # log units below the background; 0 on bright dust, glare and lesions
    equalised: Array  # 0 to 1
    distance: Array  # from the edge of each dark patch


def measure_contrast(corrected: Array, field: Array) -> Contrast:
    unit = len(field) / 1000
    darkness = _darkness(corrected, field, unit)
    levels = cv2.convertScaleAbs(darkness, alpha=LEVELS_PER_MEAN / (cv2.mean(darkness, field)[0] + 1e-6))
    ranks = cv2.createCLAHE(CLIP_LIMIT, (TILES, TILES)).apply(levels)
    equalised = cv2.LUT(ranks, np.linspace(0, 1, 256, dtype=np.float32) ** POWER)
    patches = cv2.morphologyEx((equalised > DARK).view(np.uint8), cv2.MORPH_OPEN, disc(3))
    return Contrast(darkness, equalised, cv2.distanceTransform(patches, cv2.DIST_L2, 3) / np.float32(unit))


def _darkness(corrected: Array, field: Array, unit: float) -> Array:
    level = cv2.log(blur(corrected, GRAIN * unit))
    level = cv2.morphologyEx(level, cv2.MORPH_OPEN, disc(REFLEX * unit))
    # The closing ignores steps, such as a shadow's edge; the median ignores the gaps between bright spots.
    closed, opened = (
        cv2.morphologyEx(level, how, square(WIDEST_VESSEL * unit))
        for how in (cv2.MORPH_CLOSE, cv2.MORPH_OPEN)
    )
    unlettered = cv2.copyTo(opened, (level - opened > LETTERING).view(np.uint8), level.copy())
    median = cv2.medianBlur(shrink_inside(unlettered, field, BACKGROUND_SIDE)[0], 5)
    background = np.minimum(closed, enlarge(median + BRIGHT_ALLOWANCE, len(field)))
    darkness: Array = np.maximum(background - level, 0) * field
    return darkness
