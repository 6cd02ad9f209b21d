"""The vessel network's lessons: two strangers behind the same dirt, each with its target."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from retinagate.recognition.picture.field_of_view import View
from retinagate.recognition.picture.filters import shrink_mask
from retinagate.recognition.picture.images import Array
from retinagate.recognition.vessels.bias import correct_bias
from retinagate.recognition.vessels.lines import find_lines
from retinagate.recognition.vessels.vessel_map import SIDE
from retinagate.recognition.vessels.vessel_network import Subject, network_planes
from retinagate.training.augmentation import cloud, load_fundus, posed, record, shade
from retinagate.training.networks.scenes import random_scene
from retinagate.training.networks.targets import Target
from retinagate.training.random_dirt import RandomDirt, log_uniform, random_dirt

SIZE = 2 * SIDE
CLEAN, SCENES, DEFOCUSED, SHADED = 0.27, 0.12, 0.04, 0.1  # shares of the samples

_APERTURE = cv2.circle(np.zeros((SIZE, SIZE), np.uint8), (SIDE, SIDE), SIDE - 2, (1,), cv2.FILLED)


class Sample(NamedTuple):
    planes: Array
    target: Array  # the planes of a Target, first axis first
    subject: int


def two_samples(targets: Sequence[Target], rng: Generator) -> list[Sample]:
    dirt = None if rng.random() < CLEAN else random_dirt(rng)
    chosen = rng.choice(len(targets), 2, replace=False)
    return [_scene(dirt, rng) if rng.random() < SCENES else _eye(targets[at], dirt, rng) for at in chosen]


def _eye(target: Target, dirt: RandomDirt | None, rng: Generator) -> Sample:
    fundus = load_fundus(target.path)
    zoom = log_uniform(rng, 0.75, 1.8) if rng.random() < 0.4 else rng.uniform(0.95, 1.1)
    pose = cv2.getRotationMatrix2D((0, 0), 90 * rng.integers(4) + rng.normal(0, 15), zoom)
    pose[:, 0] *= rng.choice([-1, 1])
    pose[:, 2] = rng.uniform(-0.4, 0.4, 2) * abs(zoom - 1)
    field = posed(fundus.field, pose, SIZE) & _aperture(rng)
    picture, planes = posed(fundus.grey(rng), pose, SIZE), posed(target.planes, pose, SIDE)
    defocused = rng.random() < DEFOCUSED
    sigma = rng.uniform(4, 9) if defocused else log_uniform(rng, 0.4, 2) * (rng.random() < 0.4)
    picture = cloud(picture, field, log_uniform(rng, 0.15, 1) if rng.random() < 0.4 else 1, sigma)
    if rng.random() < SHADED:
        picture, field = shade(picture, field, rng)
    return _sample(picture, field, dirt, planes, Subject.BLURRED_RETINA if defocused else Subject.RETINA, rng)


def _scene(dirt: RandomDirt | None, rng: Generator) -> Sample:
    field = _APERTURE if rng.random() < 0.4 else _frame(rng)
    picture = cloud(random_scene(rng, SIZE), field, 1, log_uniform(rng, 0.2, 5))
    nothing = np.full((SIDE, SIDE, 3), (0.6, 0, 0.1), np.float32)
    return _sample(picture, field, dirt if rng.random() < 0.4 else None, nothing, Subject.OTHER, rng)


def _sample(
    picture: Array, field: Array, dirt: RandomDirt | None, target: Array, subject: Subject, rng: Generator
) -> Sample:
    noise = log_uniform(rng, 0.4, 3.5) * (rng.random() < 0.5)
    green = record(dirt.over(picture) if dirt else picture, rng, noise) * np.float32(1 / 255)
    corrected = correct_bias(View(green, field, np.eye(2, 3), (0, 0, 1, 1)))
    lines = find_lines(corrected, field, SIDE)
    target = target.transpose(2, 0, 1).copy()
    target[2] *= shrink_mask(field, SIDE)
    return Sample(network_planes(corrected, lines.vesselness, lines.field), target, int(subject))


def _aperture(rng: Generator) -> Array:
    return _frame(rng) if rng.random() < 0.2 else _APERTURE


def _frame(rng: Generator) -> Array:
    """The field of a picture that fills a rectangular frame."""
    corner = SIDE * np.exp(1j * rng.uniform(0.5, 1.07))
    inside = [abs(np.arange(SIZE) - SIDE) < reach - 2 for reach in (corner.imag, corner.real)]
    return np.asarray(np.outer(*inside), np.uint8)
