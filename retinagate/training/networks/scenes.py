"""Everyday scenes, from which the vessel network learns what is no retina."""

from functools import cache

import cv2
import numpy as np
import skimage.data
from numpy.random import Generator

from retinagate.evaluation.simulation import grey
from retinagate.recognition.picture.filters import blur, enlarge
from retinagate.recognition.picture.images import Array
from retinagate.training import random_dirt
from retinagate.training.random_dirt import SIDE, log_uniform

# scikit-image's other photographs are kept for the tests.
PHOTOGRAPHS = ["cell", "clock", "coffee", "coins", "grass", "hubble_deep_field", "immunohistochemistry"]
PHOTOGRAPHS += ["moon", "rocket", "stereo_motorcycle"]


def random_scene(rng: Generator, side: int) -> Array:
    """Grey and float, from 0 to 255."""
    draw = (_photograph, _dead_leaves, _marks)[rng.choice(3, p=[0.55, 0.2, 0.25])]
    source = draw(rng)
    centre = rng.uniform(0.2, 0.8, 2) * source.shape[::-1]
    degrees = rng.uniform(0, 360) if rng.random() < 0.5 else 90 * int(rng.integers(4))
    matrix: Array = cv2.getRotationMatrix2D(centre.tolist(), degrees, log_uniform(rng, 0.6, 5))
    matrix[:, 2] += side / 2 - centre
    scene = cv2.warpAffine(source, matrix, (side, side), borderMode=cv2.BORDER_REFLECT)
    scene = (scene - scene.mean()) * (-1 if rng.random() < 0.3 else 1)
    light = enlarge(blur(rng.normal(1, log_uniform(rng, 0.05, 0.6), (8, 8)), 1), side)
    level = log_uniform(rng, 25, 190)
    return np.asarray((level * light * (1 + scene * log_uniform(rng, 0.1, 2))).clip(0, 255), np.float32)


@cache
def _photographs() -> list[Array]:
    loaded = (getattr(skimage.data, name)() for name in PHOTOGRAPHS)
    return [grey(one[0] if isinstance(one, tuple) else one) / np.float32(255) for one in loaded]


def _photograph(rng: Generator) -> Array:
    return _photographs()[rng.integers(len(PHOTOGRAPHS))]


def _dead_leaves(rng: Generator) -> Array:
    """Shapes of all sizes that hide each other, as things in a room do."""
    canvas = np.zeros((SIDE, SIDE), np.uint8)
    upright, outlined = rng.random(2) < 0.4
    for size in np.sort(6 / rng.uniform(0.02, 1, int(log_uniform(rng, 15, 400))))[::-1]:
        box = rng.uniform(0, SIDE, 2).tolist(), (size * rng.uniform(0.3, 6, 2)).tolist(), 0.0
        tone, line = (rng.uniform(0, 255),), int(rng.integers(1, 5)) if outlined else cv2.FILLED
        if upright:
            cv2.drawContours(canvas, [cv2.boxPoints(box).astype(np.int32)], 0, tone, line)
        else:
            cv2.ellipse(canvas, (*box[:2], rng.uniform(0, 180)), tone, line)
    return np.asarray(canvas / np.float32(255) + random_dirt.film(rng))


def _marks(rng: Generator) -> Array:
    """Print, handwriting, twigs or cracks on a plain or grainy ground."""
    marks = (random_dirt.text if rng.random() < 0.3 else random_dirt.strands)(rng)
    return np.asarray(-marks - random_dirt.film(rng) * rng.uniform(0, 2), np.float32)
