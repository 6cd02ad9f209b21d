"""What a live camera sees: noisy frames of an empty room, and of an eye that drifts."""

import itertools

import cv2
import numpy as np

from retinagate.evaluation.simulation import move
from tests.support import eyes

_random = np.random.default_rng(0)
_grain = _random.normal(0, 2, (1440, 720, 3)).astype(np.int16)


def noisy(image):
    """A JPEG with a sensor's noise, so that no two frames are alike."""
    grain = np.roll(_grain[(top := _random.integers(720)) : top + 720], _random.integers(720), axis=1)
    return eyes.jpeg(cv2.add(image, grain, dtype=cv2.CV_8U))


def empty():
    while True:
        yield noisy(eyes.blank() + 6)


def corridor():
    """Lit and out of focus, with nobody in it."""
    shades = np.random.default_rng(1).integers(60, 200, (4, 4, 1)).repeat(3, axis=2).astype(np.uint8)
    picture = cv2.resize(shades, (720, 720), interpolation=cv2.INTER_CUBIC)
    while True:
        yield noisy(picture)


def drifting(eye, blur=0):
    picture = eyes.capture(eye)
    if blur:
        picture = cv2.GaussianBlur(picture, (0, 0), blur)
    for step in itertools.count():
        yield noisy(
            move(picture, 2 * np.sin(step / 9), 1, (0.02 * np.sin(step / 5), 0.02 * np.cos(step / 7)))
        )


def take(count, scene):
    return list(itertools.islice(scene, count))
