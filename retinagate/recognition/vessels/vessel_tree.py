"""Step 4: two Gaussians, fitted by EM, part vessels from background; the length filter cleans up."""

import cv2
import numpy as np

from retinagate.recognition.picture.filters import blur, disc, long_parts, square
from retinagate.recognition.picture.images import Array
from retinagate.recognition.vessels.contrast import Contrast

# Tuned on STARE and CHASE together. Lengths are in thousandths of the field's diameter.
DARKNESS_WEIGHT, EQUALISED_WEIGHT, DISTANCE_WEIGHT = 0.4, 0.2, 0.08  # beside vesselness, whose mean is 1
PROFILE = 6.0  # a pixel is judged against the darkest within this width, which keeps vessels to their size
FILL = 4.0  # closes the gap that an artery's reflex leaves
SMOOTH = 0.8
ROOT = 0.6  # makes both classes about Gaussian
BINS_PER_UNIT = 24
ITERATIONS = 15
VESSEL_ODDS = 1.9  # log odds that a pixel needs
SHORTEST = 60.0


def find_tree(contrast: Contrast, vesselness: Array, field: Array) -> Array:
    unit = len(field) / 1000
    response = _response(contrast, vesselness, field, unit)
    level = _mixture_boundary(response[::2, ::2][field[::2, ::2] > 0])
    return long_parts(response > level, SHORTEST * unit)


def _response(contrast: Contrast, vesselness: Array, field: Array, unit: float) -> Array:
    response = vesselness * np.float32(1 / (cv2.mean(vesselness, field)[0] + 1e-9))
    response += contrast.darkness * np.float32(
        DARKNESS_WEIGHT / (cv2.mean(contrast.darkness, field)[0] + 1e-9)
    )
    response += DISTANCE_WEIGHT * contrast.distance + EQUALISED_WEIGHT * contrast.equalised
    darkest = cv2.dilate(contrast.darkness, square(PROFILE * unit))
    response *= np.sqrt(contrast.darkness / (darkest + 1e-6))
    return blur(cv2.morphologyEx(response, cv2.MORPH_CLOSE, disc(FILL * unit)), SMOOTH * unit)


def _mixture_boundary(responses: Array) -> float:
    """The response above which a pixel is a vessel's. EM runs on the histogram, so its cost is fixed."""
    counts = np.bincount(np.minimum(responses**ROOT * BINS_PER_UNIT, 255).astype(np.uint8), minlength=256)
    counts[0] = 0  # glare and flattened pixels pile up there, and are neither class
    levels = np.arange(256) + 0.5
    is_vessel = counts.cumsum() > 0.85 * counts.sum()
    membership = np.stack([~is_vessel, is_vessel]).astype(float)
    powers = levels ** np.arange(3)[:, None]
    for _ in range(ITERATIONS):
        size, total, squares = (powers @ (membership * counts + 1e-9).T)[..., None]
        mean = total / size
        variance = squares / size - mean**2 + 1
        log_density = np.log(size) - (np.log(variance) + (levels - mean) ** 2 / variance) / 2
        membership = np.exp(log_density - np.logaddexp(*log_density))
    log_odds = np.maximum.accumulate(np.where(levels > mean[0], log_density[1] - log_density[0], -99))
    return float((np.interp(VESSEL_ODDS, log_odds, levels) / BINS_PER_UNIT) ** (1 / ROOT))
