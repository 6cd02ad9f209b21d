"""A training picture as other cameras, other light and a cloudier eye would show it."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from retinagate.evaluation.simulation import compress, pupil_light
from retinagate.recognition.picture.field_of_view import find_field_of_view, take_view
from retinagate.recognition.picture.filters import blur, enlarge, shrink, shrink_inside
from retinagate.recognition.picture.images import Array, read_image, to_eight_bits
from retinagate.training.random_dirt import log_uniform

SIDE = 512  # px across the aperture
SHADOW = 0.12  # share of the light below which the field of view ends


@dataclass(frozen=True)
class Fundus:
    """Planes of uint8 that hold the aperture."""

    green: Array
    red: Array
    field: Array

    def grey(self, rng: Generator, blended: float = 0.3) -> Array:
        """Green or, as a grey or infrared camera sees it, a blend with red, in which vessels are fainter."""
        red = rng.uniform(0.2, 0.6) * (rng.random() < blended)
        return cv2.addWeighted(self.green, 1 - red, self.red, red, 0, dtype=cv2.CV_32F)


@lru_cache(maxsize=2000)  # 0.8 MB each
def load_fundus(path: Path) -> Fundus:
    frame = np.atleast_3d(to_eight_bits(read_image(path)))
    found = find_field_of_view(frame)
    green, red = (take_view(frame[..., min(at, frame.shape[2] - 1)], found, SIDE) for at in (1, 0))
    planes = [cv2.convertScaleAbs(view.green, alpha=255) for view in (green, red)]
    return Fundus(planes[0], planes[1], green.field)


def posed(plane: Array, pose: Array, side: int) -> Array:
    """`pose` acts about the middle, and shifts in shares of the side, so it serves planes of any size."""
    linear = pose[:, :2] * side / len(plane)
    shift = (side - 1) / 2 - linear @ np.full(2, (len(plane) - 1) / 2) + pose[:, 2] * side
    return cv2.warpAffine(plane, np.column_stack([linear, shift]), (side, side))


def cloud(picture: Array, field: Array, contrast: float, sigma: float) -> Array:
    """What the eye and the focus do, behind the dirt. `sigma` is in pixels."""
    if contrast < 1:
        veil = enlarge(blur(shrink_inside(picture, field, 32)[0], 0.8), len(picture))
        picture = cv2.addWeighted(picture, contrast, veil, 1 - contrast, 0)
    return blur(picture, sigma) if sigma > 0.3 else picture


def random_pupil(field: Array, rng: Generator) -> Array:
    """The distance inside the edge of its shadow."""
    pupil = rng.choice([-1, 1]) * log_uniform(rng, 0.8, 10)
    return pupil_light(field, rng.uniform(0.3, 0.9), rng.uniform(0, 7), pupil)


def shade(picture: Array, field: Array, rng: Generator) -> tuple[Array, Array]:
    """The picture under a pupil's shadow, and the field that is left."""
    inside = random_pupil(shrink(field, 48), rng)
    darkest = rng.uniform(0, 0.35) * (rng.random() < 0.5)
    light = (enlarge(inside, len(field)) / log_uniform(rng, 0.01, 0.6) + 0.5).clip(darkest, 1)
    return np.asarray(picture * light, np.float32), field & (light > SHADOW)


def record(picture: Array, rng: Generator, noise: float) -> Array:
    """What the sensor and its encoder do, in front of the dirt. `noise` is in grey levels."""
    gain = log_uniform(rng, 0.4, 1.8) if rng.random() < 0.4 else 1
    grain = rng.standard_normal(picture.shape, np.float32) * np.float32(noise) if noise else 0
    pixels = cv2.convertScaleAbs(np.maximum(picture * np.float32(gain) + grain, 0))
    return compress(pixels, int(rng.integers(55, 95))) if noise and rng.random() < 0.5 else pixels
