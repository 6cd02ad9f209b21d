"""Is anything in front of the camera? Most frames are empty, so this looks at a thousand pixels only."""

import cv2
import numpy as np

from retinagate.recognition.picture.images import Array, thumbnail, white_level

SIDE = 32  # px of the sample
BLOCKS = 8
MIN_SPREAD = 1.5  # between blocks, in 255ths of white
MIN_SHAPE = 0.2  # correlation between neighbours in the sample; pure noise has 0


def shows_eye(frame: Array) -> bool:
    """False for a blank, dark or noise-only frame. True says only that `extract` is worth its time."""
    sample = thumbnail(frame, SIDE).astype(np.float32)
    level = cv2.transform(sample, np.full((1, 3), 1 / 3)) if sample.ndim == 3 else sample
    blocks = cv2.resize(level, (BLOCKS, BLOCKS), interpolation=cv2.INTER_AREA)
    if cv2.meanStdDev(blocks)[1].item() <= MIN_SPREAD / 255 * white_level(frame):
        return False
    level = np.minimum(level, 2 * level.mean())  # or else a few white specks would look like noise
    level -= level.mean()
    alike = (np.vdot(level[1:], level[:-1]) + np.vdot(level[:, 1:], level[:, :-1])) / 2
    return bool(alike > MIN_SHAPE * np.vdot(level, level))
