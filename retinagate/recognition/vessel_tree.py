"""Step 4: a two-Gaussian mixture, fitted by EM, parts vessels from background; the length filter cleans up."""

import cv2
import numpy as np

from retinagate.recognition.contrast import Contrast
from retinagate.recognition.filters import blur, disc, square
from retinagate.recognition.images import Array

DISTANCE_WEIGHT = 0.08
EQUALISED_WEIGHT = 0.2
DARKNESS_WEIGHT = 0.4
PROFILE = 6.0
PROFILE_POWER = 0.5
FILL = 4.0
SMOOTH = 0.8
ROOT = 0.6
BINS_PER_UNIT = 24
ITERATIONS = 15
VESSEL_ODDS = 2.1
SEED = 1.5
SHORTEST = 60.0


def find_tree(contrast: Contrast, vesselness: Array, field: Array) -> Array:
    unit = len(field) / 1000
    response = _response(contrast, vesselness, field, unit)
    level = _mixture_boundary(response[::2, ::2][field[::2, ::2] > 0])
    return _long_parts(response > level, response > SEED * level, SHORTEST * unit)


def _response(contrast: Contrast, vesselness: Array, field: Array, unit: float) -> Array:
    response = vesselness * np.float32(1 / (cv2.mean(vesselness, field)[0] + 1e-9))
    response += contrast.darkness * np.float32(
        DARKNESS_WEIGHT / (cv2.mean(contrast.darkness, field)[0] + 1e-9)
    )
    response += DISTANCE_WEIGHT * contrast.distance + EQUALISED_WEIGHT * contrast.equalised
    response *= (
        contrast.darkness / (cv2.dilate(contrast.darkness, square(PROFILE * unit)) + 1e-6)
    ) ** PROFILE_POWER
    return blur(cv2.morphologyEx(response, cv2.MORPH_CLOSE, disc(FILL * unit)), SMOOTH * unit)


def _mixture_boundary(responses: Array) -> float:
    """The response above which a pixel is a vessel's. EM runs on the histogram, so its cost is fixed."""
    counts = np.bincount(np.minimum(responses**ROOT * BINS_PER_UNIT, 255).astype(np.uint8), minlength=256)
    counts[0] = 0  # glare and flattened pixels pile up there, and are neither class
    levels = np.arange(256) + 0.5
    is_vessel = counts.cumsum() > 0.85 * counts.sum()
    membership = np.stack([~is_vessel, is_vessel]).astype(float)
    for _ in range(ITERATIONS):
        weights = membership * counts + 1e-9
        size = weights.sum(1, keepdims=True)
        mean = (weights * levels).sum(1, keepdims=True) / size
        variance = (weights * (levels - mean) ** 2).sum(1, keepdims=True) / size + 1
        log_density = np.log(size) - (np.log(variance) + (levels - mean) ** 2 / variance) / 2
        membership = np.exp(log_density - np.logaddexp(*log_density))
    log_odds = np.maximum.accumulate(np.where(levels > mean[0], log_density[1] - log_density[0], -99))
    return float((np.interp(VESSEL_ODDS, log_odds, levels) / BINS_PER_UNIT) ** (1 / ROOT))


def _long_parts(vessels: Array, seeds: Array, shortest: float) -> Array:
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(vessels.view(np.uint8))
    keep = np.hypot(boxes[:, cv2.CC_STAT_WIDTH], boxes[:, cv2.CC_STAT_HEIGHT]) > shortest
    keep &= np.bincount(labels[seeds], minlength=count) > 0
    tree: Array = keep.take(labels)
    return tree
