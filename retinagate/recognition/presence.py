"""Is anything in front of the camera? Most frames are empty, so this looks at a thousand pixels only."""

import cv2
import numpy as np

from retinagate.recognition.images import Array, thumbnail, white_level

SIDE = 32  # px of the sample
BLOCKS = 8
MIN_SPREAD = 1.5  # between blocks, in 255ths of white
MIN_SHAPE = 0.13  # share of the variance that lies between blocks; pure noise has 1/16


def shows_eye(frame: Array) -> bool:
    """False for a blank, dark or noise-only frame. True says only that `extract` is worth its time."""
    sample = thumbnail(frame, SIDE).astype(np.float32)
    level = cv2.transform(sample, np.full((1, 3), 1 / 3)) if sample.ndim == 3 else sample
    blocks = cv2.resize(level, (BLOCKS, BLOCKS), interpolation=cv2.INTER_AREA)
    between, overall = (cv2.meanStdDev(values)[1].item() for values in (blocks, level))
    return between > MIN_SPREAD / 255 * white_level(frame) and between**2 > MIN_SHAPE * overall**2
