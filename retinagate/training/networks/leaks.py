"""Dirt that the vessel network took for vessels, drawn straight into vessel maps."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from retinagate.recognition.picture.filters import blur, enlarge, shrink
from retinagate.recognition.picture.images import Array
from retinagate.recognition.vessels.vessel_map import SIDE, TOP_LEVEL
from retinagate.training.foreign_dirt import foreign_dirt
from retinagate.training.random_dirt import log_uniform, random_dirt

FOREIGN = 0.45  # share of the leaks
BACKGROUND = 2.0  # the level of a map between its vessels


@dataclass(frozen=True)
class Leak:
    levels: Array  # above the background
    foreign: bool = False  # it may hide the eye wholly, and line up at any movement


def random_leak(rng: Generator) -> Leak:
    foreign = rng.random() < FOREIGN
    dirt = foreign_dirt(rng) if foreign else random_dirt(rng)
    cover = shrink(dirt.shade + dirt.glow, SIDE)
    lines = blur((cover - blur(cover, 2)).clip(0) ** rng.uniform(0.6, 1), rng.uniform(0.4, 0.8))
    levels = lines / (np.quantile(lines, 0.995) + 1e-3) * log_uniform(rng, 2.5, 11)
    return Leak(levels.astype(np.float16), foreign)


def patches(rng: Generator, spread: float) -> Array:
    knots = int(rng.integers(4, 24))
    return enlarge((1 + spread * rng.standard_normal((knots, knots), np.float32)).clip(0, 1.3), SIDE)


def with_leak(levels: Array, leak: Array, faded: float, rng: Generator) -> Array:
    """The dirt shows a little differently in each picture, hides what lies next to it and fades the rest."""
    leak = leak * patches(rng, log_uniform(rng, 0.03, 0.4))
    hidden = (blur(leak, 2) * np.float32(rng.uniform(0, 0.4))).clip(faded, 0.9)
    levels = levels + (BACKGROUND - 0.5 - levels) * hidden
    leaked = cv2.max(levels, cv2.min(levels, np.full_like(levels, BACKGROUND)) + leak)
    if faded:  # or a smooth background would give the lesson away
        leaked = np.rint(leaked + rng.standard_normal(leaked.shape, np.float32) * rng.uniform(0.05, 0.3))
    return np.asarray(leaked.clip(0, TOP_LEVEL), np.float32)
