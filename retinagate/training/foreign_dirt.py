"""Dirt that the vessel network never meets in training, and so often takes for vessels.

From it the pair check learns what a failure of that network looks like. Most of it repeats, so it also
lines up with itself far from its place, as if an eye had moved.
"""

import cv2
import numpy as np
from numpy.random import Generator

from retinagate.recognition.picture.images import Array
from retinagate.training.random_dirt import SIDE, RandomDirt, film, log_uniform, softened, strands

_PLANE = np.asarray(np.arange(SIDE) + 1j * np.arange(SIDE)[:, None] - SIDE / 2 * (1 + 1j), np.complex64)


def foreign_dirt(rng: Generator) -> RandomDirt:
    drawings = _rulings, _cells, _spirals, _tiles, _stripes, _outlines
    draw = drawings[rng.choice(len(drawings), p=[0.24, 0.2, 0.2, 0.16, 0.08, 0.12])]
    shade = softened(draw(rng), log_uniform(rng, 0.5, 1.6), log_uniform(rng, 0.07, 0.6))
    if rng.random() < 0.2:
        shade = np.maximum(shade, film(rng))
    return RandomDirt(shade.clip(0, 0.95), np.zeros_like(shade))


def _rulings(rng: Generator) -> Array:
    """Up to three families of evenly spaced lines, straight or wavy, whole or dashed."""
    plane, families = _slack_plane(rng), int(rng.choice([1, 2, 3], p=[0.3, 0.55, 0.15]))
    pitch, width, wave = log_uniform(rng, 16, 120), log_uniform(rng, 1.2, 4.5), rng.random() < 0.3
    lined = np.zeros((SIDE, SIDE), bool)
    for family in range(families):
        turned = plane * np.complex64(np.exp(1j * (np.pi * family / families + rng.normal(0, 0.12))))
        across = turned.real + wave * rng.uniform(2, 16) * np.sin(turned.imag / rng.uniform(8, 40))
        line, offset = np.divmod(across, pitch * rng.uniform(0.8, 1.25))
        along = turned.imag / (pitch * rng.uniform(1, 4)) + line * rng.random()
        lined |= (offset < width) & (along % 1 < rng.uniform(0.3, 1.7))
    return lined * np.uint8(255)


def _cells(rng: Generator) -> Array:
    """The walls between the points of a lattice. They fork as vessels do, unlike lines that cross."""
    pitch, slant = log_uniform(rng, 22, 150), complex(rng.uniform(0.2, 0.5), rng.uniform(0.7, 1.2))
    plane = _slack_plane(rng) / np.float32(pitch)
    row = np.rint(plane.imag / slant.imag)
    within = plane - row * slant - np.rint(plane.real - row * slant.real)
    motif = [0, complex(*rng.uniform(0.2, 0.5, 2))][: 1 + (rng.random() < 0.4)]
    points = [across - 1 + (down - 1) * slant + one for across, down in np.ndindex(3, 3) for one in motif]
    nearest, second = np.sort(abs(within[..., None] - np.array(points, np.complex64))).T[:2]
    return np.asarray((second - nearest < log_uniform(rng, 1.2, 4.5) / pitch) * np.uint8(255), order="C")


def _spirals(rng: Generator) -> Array:
    """Lines about one centre: rings, spokes, or anything between."""
    plane = _slack_plane(rng) - complex(*rng.normal(0, SIDE / 3.5, 2))
    radius, arms = abs(plane) + 1, int(rng.integers(1, 30)) * (rng.random() < 0.6)
    outwards = log_uniform(rng, 0.001, 0.02) if arms else log_uniform(rng, 0.013, 0.08)  # lines to a pixel
    phase = radius * outwards + np.angle(plane) * arms / (2 * np.pi)
    slope = np.hypot(outwards, arms / (2 * np.pi) / radius)
    return np.asarray((phase % 1 < slope * log_uniform(rng, 1.2, 4.5)) * np.uint8(255))


def _tiles(rng: Generator) -> Array:
    """A patch of strands, repeated along two directions. Its mirror images join the ends."""
    motif, pitch = np.zeros((1, 1), np.float32), int(log_uniform(rng, 20, 130))
    while not motif.any():
        left, top = rng.integers(130, 250, 2)
        motif = strands(rng, rng.uniform(200, 500))[top : top + pitch, left : left + pitch]
    plane, border = _slack_plane(rng), rng.choice([cv2.BORDER_WRAP, cv2.BORDER_REFLECT], p=[0.3, 0.7])
    across = plane.real + plane.imag * rng.uniform(-0.5, 0.5)
    return cv2.remap(motif * (255 / motif.max()), across, plane.imag.copy(), cv2.INTER_LINEAR, None, border)


def _stripes(rng: Generator) -> Array:
    """Straight lines of uneven spacing and depth, which slide along themselves."""
    plane = _PLANE * np.exp(1j * rng.uniform(0, 7) * (rng.random() < 0.5)) / log_uniform(rng, 1, 4)
    profiles = rng.random((2, 2 * SIDE)) ** log_uniform(rng, 3, 60) * [[255], [rng.uniform(0, 255)]]
    return np.asarray(profiles[0][plane.real.astype(int)] + profiles[1][plane.imag.astype(int)])


def _outlines(rng: Generator) -> Array:
    """Ellipses and boxes that overlap, as of bubbles or a reflected room."""
    canvas, size = np.zeros((SIDE, SIDE), np.uint8), log_uniform(rng, 35, 400)
    boxy, width = rng.random() < 0.4, int(rng.integers(1, 4))
    for place in rng.uniform(0, SIDE, (2 + int(rng.uniform(700, 3000) / size), 2)).tolist():
        box = place, (size * rng.uniform(0.4, 1.5, 2)).tolist(), rng.uniform(0, 180)
        if boxy:
            cv2.polylines(canvas, [cv2.boxPoints(box).astype(np.int32)], True, (255,), width)
        else:
            cv2.ellipse(canvas, box, (255,), width)
    return canvas


def _slack_plane(rng: Generator) -> Array:
    """Each pixel's place as x + iy, turned and a little bent, as in a cloth."""
    knots = int(rng.integers(3, 12))
    bends = rng.standard_normal((knots, knots, 2), np.float32) * np.float32(log_uniform(rng, 0.3, 12))
    bend = cv2.resize(bends, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC).view(np.complex64)[..., 0]
    return np.asarray((_PLANE + bend) * np.exp(1j * rng.uniform(0, 7)), np.complex64)
