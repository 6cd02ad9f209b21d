"""Dirt for training: layers of strands, specks, films, rings and text, over ranges far wider than a test's.

It shares no drawing with `evaluation.dirt`, whose held-out and unseen kinds it must not imitate.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from retinagate.recognition.picture.filters import blur
from retinagate.recognition.picture.images import Array

SIDE = 512  # px of a pattern
STEP = 5.0  # px between the points of a strand
MOST_STRAND = 12_000  # px of strands in one layer
BRIGHT = 0.22  # share of the layers that add light


@dataclass(frozen=True)
class RandomDirt:
    shade: Array  # the share of the light that is taken
    glow: Array  # the share of white that is added

    def over(self, picture: Array, shift: complex = 0, degrees: float = 0) -> Array:
        """`picture` is square, grey and float, from 0 to 255. `shift` is in shares of its side."""
        side = len(picture)
        matrix = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), degrees, 1) * side / SIDE
        matrix[:, 2] += shift.real * side, shift.imag * side
        shade, glow = (cv2.warpAffine(plane, matrix, (side, side)) for plane in (self.shade, self.glow))
        shaded = picture * (1 - shade)
        return np.asarray(shaded + (255 - shaded) * glow)


def random_dirt(rng: Generator) -> RandomDirt:
    shade, glow = np.zeros((2, SIDE, SIDE), np.float32)
    for _ in range(rng.choice([1, 2, 3], p=[0.45, 0.4, 0.15])):
        draw = (strands, _specks, film, _rings, text)[rng.choice(5, p=[0.56, 0.14, 0.2, 0.04, 0.06])]
        plane = glow if rng.random() < BRIGHT else shade
        np.maximum(plane, draw(rng) * (log_uniform(rng, 0.15, 1.2) if plane is glow else 1), out=plane)
    return RandomDirt(shade.clip(0, 0.95), glow.clip(0, 1))


def fibrous_dirt(rng: Generator) -> RandomDirt:
    """The kind that is most like vessels: dark strands, often in a film that hides the true ones."""
    layers = [strands(rng, rng.uniform(60, 450)) * rng.uniform(0.4, 1.2)]
    layers += [draw(rng) for draw, share in ((film, 0.5), (strands, 0.2)) if rng.random() < share]
    return RandomDirt(np.max(layers, 0).clip(0, 0.95), np.zeros((SIDE, SIDE), np.float32))


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def strands(rng: Generator, length: float | None = None) -> Array:
    """Straight, arched or curly; scattered, parallel, or branching from each other."""
    canvas = np.zeros((SIDE, SIDE), np.uint8)
    length = length or (log_uniform(rng, 15, 600) if rng.random() < 0.5 else rng.uniform(80, 500))
    count = 1 + min(300, int(log_uniform(rng, 500, MOST_STRAND) / length))
    curl, bend, smoothness = log_uniform(rng, 0.004, 0.4), log_uniform(rng, 0.002, 0.07), rng.integers(1, 12)
    heading, spread = rng.uniform(0, 7), log_uniform(rng, 0.03, 0.6) if rng.random() < 0.25 else 7
    branching, width = rng.uniform(0.5, 0.95) * (rng.random() < 0.25), log_uniform(rng, 0.9, 4.5)
    paths: list[Array] = []
    for _ in range(count):
        steps = 2 + int(length / STEP * rng.uniform(0.5, 1.3))
        turns = np.convolve(rng.normal(0, curl, steps + smoothness - 1), np.ones(smoothness), "valid")
        path = np.cumsum(STEP * np.exp(1j * np.cumsum(turns / smoothness + rng.normal(0, bend))))
        if paths and rng.random() < branching:
            parent = paths[rng.integers(len(paths))]
            at = rng.integers(len(parent) - 1)
            fork = (parent[at + 1] - parent[at]) / STEP * np.exp(1j * rng.uniform(-1.3, 1.3))
            path = parent[at] + (path - path[0])[: 2 + steps // 2] * fork
        else:
            path = (path - path.mean()) * np.exp(1j * rng.normal(heading, spread))
            path += complex(*rng.uniform(0.08 * SIDE, 0.92 * SIDE, 2))
        paths.append(path)
        points = (path.view(float).reshape(-1, 2) * 16).astype(np.int32)
        thickness = max(1, round(width * rng.uniform(0.5, 1.3)))
        cv2.polylines(canvas, [points], False, (rng.uniform(110, 255),), thickness, cv2.LINE_AA, 4)
    return softened(canvas, log_uniform(rng, 0.4, 2), log_uniform(rng, 0.05, 0.9))


def _specks(rng: Generator) -> Array:
    """From fine dust to blots, which also stand for haemorrhages and exudates."""
    canvas, size = np.zeros((SIDE, SIDE), np.uint8), log_uniform(rng, 1.5, 14)
    for x, y in rng.integers(0, SIDE, (int(log_uniform(rng, 60, 2000) / size), 2)).tolist():
        axes = (1 + size * rng.uniform(0.2, 1) * rng.uniform(0.6, 1.4, 2)).astype(int).tolist()
        cv2.ellipse(canvas, (x, y), axes, rng.uniform(0, 180), 0, 360, (rng.uniform(80, 255),), cv2.FILLED)
    return softened(canvas, log_uniform(rng, 0.5, 3), log_uniform(rng, 0.1, 0.9))


def film(rng: Generator) -> Array:
    """A grain of any size, which may be wiped along one direction."""
    grain, stretch = log_uniform(rng, 1, 9), log_uniform(rng, 1, 15) if rng.random() < 0.3 else 1
    noise = blur(rng.standard_normal((2 + int(SIDE / grain),) * 2, np.float32), 0.7)
    matrix: Array = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 180), 1 / grain) / [[stretch], [1]]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    noise = cv2.warpAffine(noise / noise.std(), matrix, (SIDE, SIDE), None, flags, cv2.BORDER_REFLECT)
    return np.asarray((noise + rng.uniform(-0.5, 2)).clip(0) * log_uniform(rng, 0.008, 0.09), np.float32)


def _rings(rng: Generator) -> Array:
    canvas, radius = np.zeros((SIDE, SIDE), np.uint8), log_uniform(rng, 10, 200)
    thickness = int(log_uniform(rng, 1, 2 + radius / 7))
    for x, y in rng.normal(SIDE / 2, 1500 / radius, (1 + int(rng.uniform(0, 300) / radius), 2)).tolist():
        cv2.circle(canvas, (int(x), int(y)), int(radius * rng.uniform(0.5, 1)), (255,), thickness)
    return softened(canvas, log_uniform(rng, 0.5, 4), log_uniform(rng, 0.1, 0.9))


def text(rng: Generator) -> Array:
    canvas, scale = np.zeros((SIDE, SIDE), np.uint8), log_uniform(rng, 0.4, 2)
    left, top, font, weight = rng.integers((0, 0, 0, 1), (200, SIDE, 8, 4)).tolist()
    for line in range(int(log_uniform(rng, 1, 12))):
        words = rng.integers(33, 123, 30, np.uint8).tobytes().decode()
        place = left, (top + int(42 * scale * line)) % SIDE
        cv2.putText(canvas, words, place, font, scale, (255,), weight, cv2.LINE_AA)
    return softened(canvas, log_uniform(rng, 0.4, 1.5), rng.uniform(0.2, 1))


def softened(canvas: Array, sigma: float, opacity: float) -> Array:
    """`canvas` runs from 0 to 255."""
    return blur(canvas.astype(np.float32) * np.float32(opacity / 255), sigma)
