"""Step 3: Hessian vesselness after Frangi: strong curvature across a line, and little along it."""

import cv2
import numpy as np

from retinagate.recognition.picture.filters import blur, enlarge, shrink
from retinagate.recognition.picture.images import Array

FINE, COARSE = 1.3, 3.2  # sigmas, in thousandths of the field's diameter
BLOB_PENALTY = 0.75  # of the curvature along the line
STRAIGHT_OVER = 1.4  # sigmas over which a vessel keeps its direction, as the rim of a speck does not


def measure_vesselness(darkness: Array) -> Array:
    size = len(darkness)
    fine = _ridges(darkness, FINE * size / 1000)
    coarse = _ridges(shrink(darkness, size // 2), COARSE * size / 2000)
    return cv2.add(fine, enlarge(coarse, size))


def _ridges(darkness: Array, sigma: float) -> Array:
    smooth = blur(darkness, sigma)
    scale = -(sigma**2 + 0.5) / 8  # makes scales comparable; the Sobel kernel itself adds 0.5 px^2 of blur
    xx = cv2.Sobel(smooth, -1, 2, 0, scale=scale)
    yy = cv2.Sobel(smooth, -1, 0, 2, scale=scale)
    skew = cv2.Sobel(smooth, -1, 1, 1, scale=2 * scale)
    mean, stretch = xx + yy, xx - yy
    spread = cv2.magnitude(stretch, skew)  # the eigenvalues are mean + spread and mean - spread
    ridge = np.maximum(mean + spread - BLOB_PENALTY * cv2.absdiff(mean, spread), 0)
    reach = STRAIGHT_OVER * (sigma + 0.5)
    coherence = cv2.magnitude(blur(stretch, reach), blur(skew, reach)) / (blur(spread, reach) + 1e-7)
    return np.asarray(ridge * coherence)
