"""The pair check's lessons: aligned pairs from simulated cameras, and the same with dirt leaked into them.

The vessel network leaves little of the dirt that it was trained on. The pair check is there for the dirt
that it does not know, so a third of its lessons have dirt drawn straight into both maps.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from retinagate.recognition.matching.movement import as_movement, measure_movement
from retinagate.recognition.matching.overlay import LEAST_OVERLAP, Overlay
from retinagate.recognition.matching.pair_check import pair_planes
from retinagate.recognition.network import Network
from retinagate.recognition.picture.filters import disc, enlarge
from retinagate.recognition.picture.images import Array
from retinagate.recognition.vessels.vessel_map import SIDE
from retinagate.training.augmentation import random_pupil
from retinagate.training.cameras import (
    Eyes,
    TrainingPair,
    every_pair,
    ghost_of,
    made_clean,
    made_fibrous,
    made_foreign,
    pairs_at,
    random_camera,
)
from retinagate.training.networks.leaks import BACKGROUND, Leak, patches, random_leak, with_leak
from retinagate.training.random_dirt import log_uniform

SPECIAL_CAMERAS = None, made_fibrous, made_foreign, made_clean  # in turn
GHOSTS = 0.05  # share of the ordinary cameras
NARROW_CROWDS = 0.75  # share of the crowds that visit a camera with a narrow field
PLAIN_GHOST = 0.5  # correlation; above it the ghost hides both eyes, and nothing could tell it from one
LEAKS = 3000  # patterns
GENUINE, IMPOSTOR, LEAKY_GENUINE = 0.36, 0.28, 0.07  # shares of the lessons; the rest are leaky impostors
LEAKED_GHOSTS = 0.1  # share of the leaks that are another eye's vessels
SHADED = 0.3  # share of the lessons that lose part of their overlap to a pupil's shadow
LEAK_DRIFT, FOREIGN_DRIFT = (0.1, 50.0), (1.0, 150.0)  # px between the two pictures

_FIELD = disc(47)


@dataclass(frozen=True)
class AlignedPair:
    planes: Array  # float16: both maps, and their overlap
    movement: float
    genuine: bool
    plain: bool


class Lesson(NamedTuple):
    planes: Array
    genuine: bool
    plain: bool  # the network should be sure: with no dirt, or of strangers behind foreign dirt


def pairs_of_camera(network: Network, task: tuple[int, Eyes]) -> list[AlignedPair]:
    seed, visitors = task
    rng = np.random.default_rng([seed, 1])
    camera, special = random_camera(rng), SPECIAL_CAMERAS[seed % len(SPECIAL_CAMERAS)]
    haunted = not special and rng.random() < GHOSTS
    if special:
        camera = special(camera, rng)
    elif haunted:
        camera = replace(camera, dirt=ghost_of(visitors[0][0].path, rng), contrast=1, drift=camera.drift / 4)
        visitors = visitors[1:]
    return [
        _aligned(pair, one, plain=special is (made_clean if pair.genuine else made_foreign))
        for pair in pairs_at(camera, visitors, network, rng)
        for one in pair.overlays
        if pair.genuine or not haunted or one.correlation < PLAIN_GHOST
    ]


def pairs_of_crowd(network: Network, task: tuple[int, Eyes]) -> list[AlignedPair]:
    """Among many strangers, some have a trunk in common by chance. A narrow field shows little else."""
    seed, visitors = task
    rng = np.random.default_rng([seed, 3])
    camera = replace(random_camera(rng, NARROW_CROWDS), dirt=None, contrast=1)
    pairs = every_pair(camera, visitors, network, rng)
    return [_aligned(pair, one, plain=True) for pair in pairs for one in pair.overlays]


def _aligned(pair: TrainingPair, overlay: Overlay, plain: bool) -> AlignedPair:
    planes = np.array([overlay.a.filled, overlay.lay(overlay.b.filled), overlay.overlap], np.float16)
    movement = measure_movement(overlay, pair.enrolled.placement, pair.probe.placement)
    return AlignedPair(planes, movement, pair.genuine, plain)


def lessons(pairs: Sequence[AlignedPair], rng: Generator) -> Iterator[Lesson]:
    """Without end."""
    genuine, impostors = ([one for one in pairs if one.genuine is kind] for kind in (True, False))
    # Neighbours in this list are about as faint as each other, as strangers behind one dirt are.
    whole = sorted((one.planes for one in genuine if one.planes[2].mean(dtype=float) > 0.45), key=_contrast)
    leaks = [random_leak(rng) for _ in range(min(LEAKS, len(pairs)))]
    shares = GENUINE, IMPOSTOR, LEAKY_GENUINE, 1 - GENUINE - IMPOSTOR - LEAKY_GENUINE
    while True:
        kind, is_ghost = rng.choice(4, p=shares), rng.random() < LEAKED_GHOSTS
        leak = (
            Leak((_any(whole, rng)[0] - BACKGROUND).clip(0)) if is_ghost else leaks[rng.integers(len(leaks))]
        )
        faded = 0.0
        if kind < 3:
            among = impostors if kind == 1 else genuine
            pair = among[int(rng.integers(len(among)))]
            (a, b, overlap), movement = _any([pair.planes], rng), pair.movement
        else:  # behind a ghost, two eyes that show nothing could not be told from the ghost's own eye
            at = int(len(whole) * (rng.uniform(0.6, 1) if is_ghost else rng.random() ** 2))
            near = whole[max(0, at - len(whole) // 8) : at + len(whole) // 8 + 1]
            (a, _, one), (_, b, other) = _any(near, rng), _any(near, rng)
            drift = log_uniform(rng, *(FOREIGN_DRIFT if leak.foreign else LEAK_DRIFT))
            overlap, movement = (
                _within(one * other, _shifted_field(drift * leak.foreign, rng)),
                as_movement(drift),
            )
            faded = leak.foreign * rng.uniform(0, 0.9)
        if kind >= 2:
            levels = _any([leak.levels], rng) * patches(rng, rng.uniform(0, 0.7))
            a, b = (with_leak(one, levels, faded, rng) for one in (a, b))
        if rng.random() < SHADED:
            overlap = _within(overlap, enlarge(random_pupil(_FIELD, rng), SIDE) > 0)
        planes = pair_planes(*((a, b) if rng.random() < 0.5 else (b, a)), overlap, movement)
        yield Lesson(planes, kind in (0, 2), pair.plain if kind < 2 else kind == 3 and leak.foreign)


def _any(choices: Sequence[Array], rng: Generator) -> Array:
    """One of them, turned and mirrored at random."""
    chosen = choices[int(rng.integers(len(choices)))][..., :: rng.choice([-1, 1])]
    return np.ascontiguousarray(np.rot90(chosen, int(rng.integers(4)), (-2, -1)), np.float32)


def _shifted_field(pixels: float, rng: Generator) -> Array:
    centre = SIDE / 2 * (1 + 1j) + pixels * np.exp(1j * rng.uniform(0, 7))
    field = np.zeros((SIDE, SIDE), np.uint8)
    return cv2.circle(field, (int(centre.real), int(centre.imag)), SIDE // 2, (1,), cv2.FILLED)


def _within(overlap: Array, field: Array) -> Array:
    """Unless too little would be left."""
    return np.asarray(left if (left := overlap * field).mean() > LEAST_OVERLAP else overlap)


def _contrast(planes: Array) -> float:
    return float(planes[0][planes[2] > 0].std(dtype=float))
