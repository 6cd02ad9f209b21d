"""The LDA's pairs: the captures as taken, shadowed or narrowed, at simulated cameras, and behind dirt."""

import itertools
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from retinagate.evaluation.conditions import NARROW, shadows
from retinagate.evaluation.dataset import CaptureFile, by_eye, genuine_pairs, impostor_pairs
from retinagate.evaluation.dirt import DRIFT, FITTED_KINDS, Dirt
from retinagate.evaluation.workers import Extracted, Workers, extract_file
from retinagate.recognition.comparison import overlays
from retinagate.recognition.matching.features import FEATURES, measure_features
from retinagate.recognition.matching.overlay import Overlay
from retinagate.recognition.model import Networks
from retinagate.recognition.network import Network
from retinagate.recognition.picture.images import Array
from retinagate.recognition.template import Template
from retinagate.training.cameras import Eyes, choose_visitors, made_foreign, pairs_at, random_camera

IMPOSTORS, NARROWED = 15, 30  # pairs to each capture as taken, and in a narrow field
CAMERAS_PER_PATTERN = 3
PICTURES = 12  # behind one pattern of heavy dirt
FAINTEST, FAINT_PATTERNS = 0.04, 0.75  # share of the captures; share of the patterns that lie over them
STEADY = 0.85  # the overlap of two pictures with one gaze
SHADOWED = 5  # one in so many of those pairs also gets a shadow over its probe
SHADOW, _ = shadows(0.4)

Row = tuple[Array, bool]  # a pair's features, and whether it is genuine


@dataclass(frozen=True)
class Examples:
    features: Array  # pair, alignment (two), feature
    genuine: Array
    simulated: Array


def gather(
    captures: Sequence[CaptureFile],
    clean: Sequence[Extracted],
    networks: Networks,
    workers: Workers,
    patterns: int,
) -> Examples:
    """`clean` holds the captures' templates. A set stands for one camera, so no pair spans two sets."""
    usable = {one: stored for one, stored in zip(captures, clean, strict=True) if isinstance(stored, bytes)}
    sets = [list(group) for _, group in itertools.groupby(usable, lambda capture: capture.set)]
    rows: list[Row] = []
    for members in sets:
        templates, genuine = [usable[one] for one in members], genuine_pairs(members)
        pairs = genuine + impostor_pairs(members, IMPOSTORS * len(members))
        found = workers.pairs(partial(both_alignments, networks.pair_check), templates, templates, pairs)
        rows += [(row, n < len(genuine)) for n, row in enumerate(found) if row is not None]
        steady = [pair for pair, row in zip(genuine, found, strict=False) if _is_steady(row)]
        rows += _shadowed(
            [(usable[members[a]], members[b]) for a, b in steady[::SHADOWED]], networks, workers
        )
        rows += _narrowed(members, networks, workers)
    as_taken = len(rows)

    for foreign, count in (False, CAMERAS_PER_PATTERN * patterns), (True, patterns):
        cameras = list(enumerate(choose_visitors(by_eye(list(usable)), count, seed=1 + foreign)))
        rows += itertools.chain(*workers.map("Simulating", partial(_at_camera, networks, foreign), cameras))
    by_clarity = sorted(usable, key=lambda capture: Template.from_bytes(usable[capture]).clarity)
    faintest = by_clarity[: max(PICTURES, int(FAINTEST * len(usable)))]
    tasks = list(itertools.islice(_heavy_dirt(sets, faintest), patterns))
    rows += itertools.chain(*workers.map("Soiling", partial(_behind_dirt, networks), tasks))
    features, is_genuine = map(np.array, zip(*rows, strict=True))
    return Examples(features, is_genuine, np.arange(len(rows)) >= as_taken)


def both_alignments(pair_check: Network, a: Template, b: Template) -> Array:
    return _two_rows(pair_check, a, b, overlays(a, b))


def _is_steady(row: Array | None) -> bool:
    return row is not None and bool(row[:, list(FEATURES).index("overlap")].max() > STEADY)


def _shadowed(pairs: list[tuple[bytes, CaptureFile]], networks: Networks, workers: Workers) -> list[Row]:
    """Or the LDA would take a small overlap with no movement for a sign of dirt."""
    probes = workers.extract([probe.path for _, probe in pairs], SHADOW.change, networks.vessels)
    work, enrolled = partial(both_alignments, networks.pair_check), [stored for stored, _ in pairs]
    found = workers.pairs(work, enrolled, probes, [(n, n) for n in range(len(pairs))])
    return [(row, True) for row in found if row is not None]


def _narrowed(captures: list[CaptureFile], networks: Networks, workers: Workers) -> list[Row]:
    """Impostors in a narrow field, where one trunk that lines up by chance can fill the overlap."""
    templates = workers.extract([one.path for one in captures], NARROW.change, networks.vessels)
    work = partial(both_alignments, networks.pair_check)
    pairs = impostor_pairs(captures, NARROWED * len(captures))
    return [(row, False) for row in workers.pairs(work, templates, templates, pairs) if row is not None]


def _at_camera(networks: Networks, foreign: bool, task: tuple[int, Eyes]) -> list[Row]:
    seed, visitors = task
    rng = np.random.default_rng([seed, 2])  # other dirt than the pair check learned from
    camera = random_camera(rng)
    pairs = pairs_at(made_foreign(camera, rng) if foreign else camera, visitors, networks.vessels, rng)
    return [
        (_two_rows(networks.pair_check, one.enrolled, one.probe, one.overlays), one.genuine) for one in pairs
    ]


def _heavy_dirt(
    sets: Sequence[list[CaptureFile]], faintest: list[CaptureFile]
) -> Iterator[tuple[Dirt, list[CaptureFile]]]:
    rng = random.Random(0)
    for seed, kind in enumerate(itertools.cycle(FITTED_KINDS)):
        among = faintest if rng.random() < FAINT_PATTERNS else rng.choice(sets)
        yield Dirt(kind, 2, seed, rng.choice([0, DRIFT])), rng.sample(among, min(PICTURES, len(among)))


def _behind_dirt(networks: Networks, task: tuple[Dirt, list[CaptureFile]]) -> list[Row]:
    dirt, captures = task
    stored = [extract_file(dirt, networks.vessels, capture.path) for capture in captures]
    templates = {at: Template.from_bytes(one) for at, one in enumerate(stored) if isinstance(one, bytes)}
    pairs = [(a, b) for a, b in impostor_pairs(captures) if a in templates and b in templates]
    return [(both_alignments(networks.pair_check, templates[a], templates[b]), False) for a, b in pairs]


def _two_rows(pair_check: Network, a: Template, b: Template, found: Iterable[Overlay]) -> Array:
    """The features of two alignments; a lone one fills both rows."""
    rows = [measure_features(overlay, a.placement, b.placement, pair_check) for overlay in found]
    return np.array([rows[0], rows[-1]] if rows else np.zeros((2, len(FEATURES))), np.float32)
