"""Step 4: two Gaussians, fitted by EM, part vessels from background; the length filter cleans up."""

import cv2
import numpy as np

from retinagate.recognition.picture.filters import blur, disc, long_parts, square
from retinagate.recognition.picture.images import Array
from retinagate.recognition.vessels.lines import Lines

# Tuned on STARE and CHASE together. Lengths are in thousandths of the field's diameter.
DARKNESS_WEIGHT, EQUALISED_WEIGHT, DISTANCE_WEIGHT = 0.4, 0.2, 0.08  # beside vesselness, whose mean is 1
PROFILE = 6.0  # a pixel is judged against the darkest within this width, which keeps vessels to their size
FILL = 4.0  # closes the gap that an artery's reflex leaves
SMOOTH = 0.8
ROOT = 0.6  # makes both classes about Gaussian
BINS_PER_UNIT = 24
ITERATIONS = 15
VESSEL_ODDS = 1.9  # log odds that a pixel needs
UNSEEN = 0.1  # of the boundary: a vessel may lie even where the picture shows no line
SHORTEST = 60.0


def find_tree(lines: Lines, prior: Array | float = 0) -> Array:
    """`prior` is the network's, in log units: it lets faint vessels pass EM's boundary, and stops blots."""
    response, field = _response(lines), lines.field
    boundary = _mixture_boundary(response[::2, ::2][field[::2, ::2] > 0])
    evidence = cv2.log((response / np.float32(boundary + 1e-9) + UNSEEN) / (1 + UNSEEN))
    return long_parts((evidence + prior > 0) & field.view(bool), SHORTEST * len(field) / 1000)


def _response(lines: Lines) -> Array:
    """Steps 2 and 3 in one plane."""
    contrast, field, unit = lines.contrast, lines.field, len(lines.field) / 1000
    response = lines.vesselness * np.float32(1 / (cv2.mean(lines.vesselness, field)[0] + 1e-9))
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
