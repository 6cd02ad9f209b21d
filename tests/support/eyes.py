"""Simulated captures of the eight eyes that are made from the CC0 retina, all strangers to each other."""

import itertools
from functools import cache

_seeds = itertools.count(1000)


@cache
def _eye(number):
    import cv2

    from retinagate.evaluation.simulation import sample_eye

    return cv2.resize(sample_eye(number), (720, 720), interpolation=cv2.INTER_AREA)


def capture(eye, seed=None):
    """An RGB array. Without a seed no two are alike, so none counts as a replay."""
    from retinagate.evaluation.simulation import recapture

    return recapture(_eye(eye), next(_seeds) if seed is None else seed)


def jpeg(image):
    import cv2

    return cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()


def blurred(eye):
    import cv2

    return cv2.GaussianBlur(capture(eye), (0, 0), 12)


def blank():
    import numpy as np

    return np.zeros((720, 720, 3), np.uint8)
