"""The pair check's lessons: aligned pairs from simulated cameras, and the same with dirt leaked into them.

The vessel network leaves little of the dirt that it was trained on. The pair check is there for the dirt
that it does not know, so a third of its lessons have dirt drawn straight into both maps.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from retinagate.recognition.matching.movement import as_movement, measure_movement
from retinagate.recognition.matching.overlay import LEAST_OVERLAP
from retinagate.recognition.matching.pair_check import pair_planes
from retinagate.recognition.network import Network
from retinagate.recognition.picture.filters import blur, enlarge, shrink
from retinagate.recognition.picture.images import Array
from retinagate.recognition.vessels.vessel_map import SIDE, TOP_LEVEL
from retinagate.training.cameras import Eyes, ghost_of, made_fibrous, pairs_at, random_camera
from retinagate.training.random_dirt import log_uniform, random_dirt

GHOSTS = 0.05  # share of the cameras
PLAIN_GHOST = 0.5  # correlation; above it the ghost hides both eyes, and nothing could tell it from one
LEAKS = 3000  # patterns
GENUINE, IMPOSTOR, LEAKY_GENUINE = 0.36, 0.34, 0.08  # shares of the lessons; the rest are leaky impostors
LEAKED_GHOSTS = 0.1  # share of the leaks that are another eye's vessels
CUT = 0.15  # share of the lessons that lose part of their overlap, as to a shadow
LEAK_DRIFT = 0.1, 50.0  # px between the two pictures
BACKGROUND = 2.0  # the level of a map between its vessels


@dataclass(frozen=True)
class AlignedPair:
    planes: Array  # float16: both maps, and their overlap
    movement: float
    genuine: bool


def pairs_of_camera(network: Network, fibrous: bool, task: tuple[int, Eyes]) -> list[AlignedPair]:
    seed, visitors = task
    rng = np.random.default_rng([seed, 3 if fibrous else 1])
    camera, haunted = random_camera(rng), rng.random() < GHOSTS and not fibrous
    if fibrous:
        camera = made_fibrous(camera, rng)
    elif haunted:
        camera = replace(camera, dirt=ghost_of(visitors[0][0].path, rng), contrast=1, drift=camera.drift / 4)
        visitors = visitors[1:]
    return [
        AlignedPair(
            np.array([one.a.filled, one.lay(one.b.filled), one.overlap], np.float16),
            measure_movement(one, pair.enrolled.placement, pair.probe.placement),
            pair.genuine,
        )
        for pair in pairs_at(camera, visitors, network, rng)
        for one in pair.overlays
        if pair.genuine or not haunted or one.correlation < PLAIN_GHOST
    ]


def lessons(pairs: Sequence[AlignedPair], rng: Generator) -> Iterator[tuple[Array, bool]]:
    """The network's input and its answer, without end."""
    genuine, impostors = ([one for one in pairs if one.genuine is kind] for kind in (True, False))
    # Neighbours in this list are about as faint as each other, as strangers behind one dirt are.
    whole = sorted((one.planes for one in genuine if one.planes[2].mean(dtype=float) > 0.45), key=_contrast)
    leaks = [_leak(rng) for _ in range(min(LEAKS, len(pairs)))]
    shares = GENUINE, IMPOSTOR, LEAKY_GENUINE, 1 - GENUINE - IMPOSTOR - LEAKY_GENUINE
    while True:
        kind, is_ghost = rng.choice(4, p=shares), rng.random() < LEAKED_GHOSTS
        if kind < 3:
            among = impostors if kind == 1 else genuine
            pair = among[int(rng.integers(len(among)))]
            (a, b, overlap), movement = _any([pair.planes], rng), pair.movement
        else:  # behind a ghost, two eyes that show nothing could not be told from the ghost's own eye
            at = int(len(whole) * (rng.uniform(0.6, 1) if is_ghost else rng.random() ** 2))
            near = whole[max(0, at - len(whole) // 8) : at + len(whole) // 8 + 1]
            (a, _, one), (_, b, other) = _any(near, rng), _any(near, rng)
            overlap, movement = one * other, as_movement(log_uniform(rng, *LEAK_DRIFT))
        if kind >= 2:
            leak = (_any(whole, rng)[0] - BACKGROUND).clip(0) if is_ghost else _any(leaks, rng)
            leak = leak * _patches(rng, rng.uniform(0, 0.7))
            a, b = (_with_leak(one, leak, rng) for one in (a, b))
        if rng.random() < CUT:
            overlap = _cut(overlap, rng)
        yield pair_planes(*((a, b) if rng.random() < 0.5 else (b, a)), overlap, movement), kind in (0, 2)


def _any(choices: Sequence[Array], rng: Generator) -> Array:
    """One of them, turned and mirrored at random."""
    chosen = choices[int(rng.integers(len(choices)))][..., :: rng.choice([-1, 1])]
    return np.ascontiguousarray(np.rot90(chosen, int(rng.integers(4)), (-2, -1)), np.float32)


def _cut(overlap: Array, rng: Generator) -> Array:
    """Cuts off up to half the field's width, unless too little would be left."""
    centre = SIDE / 2 * (1 + 1j + rng.uniform(0.2, 1) * np.exp(1j * rng.uniform(0, 7)))
    field = cv2.circle(
        np.zeros_like(overlap), (int(centre.real), int(centre.imag)), SIDE // 2, (1,), cv2.FILLED
    )
    return np.asarray(cut if (cut := overlap * field).mean() > 2 * LEAST_OVERLAP else overlap)


def _contrast(planes: Array) -> float:
    return float(planes[0][planes[2] > 0].std(dtype=float))


def _leak(rng: Generator) -> Array:
    """Levels above the background, where the vessel network would take some dirt for vessels."""
    dirt = random_dirt(rng)
    cover = shrink(dirt.shade + dirt.glow, SIDE)
    lines = blur((cover - blur(cover, 2)).clip(0) ** rng.uniform(0.6, 1), rng.uniform(0.4, 0.8))
    return np.asarray(lines / (np.quantile(lines, 0.995) + 1e-3) * log_uniform(rng, 2.5, 11), np.float16)


def _patches(rng: Generator, spread: float) -> Array:
    knots = int(rng.integers(4, 24))
    return enlarge((1 + spread * rng.standard_normal((knots, knots), np.float32)).clip(0, 1.3), SIDE)


def _with_leak(levels: Array, leak: Array, rng: Generator) -> Array:
    """The dirt shows a little differently in each picture, and hides what lies next to it."""
    leak = leak * _patches(rng, log_uniform(rng, 0.03, 0.4))
    hidden = (blur(leak, 2) * np.float32(rng.uniform(0, 0.4))).clip(0, 0.9)
    levels = levels + (BACKGROUND - 0.5 - levels) * hidden
    leaked = cv2.max(levels, cv2.min(levels, np.full_like(levels, BACKGROUND)) + leak)
    return np.asarray(np.minimum(leaked, TOP_LEVEL), np.float32)
