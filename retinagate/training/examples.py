"""The pairs that a model learns from: the captures as taken, and again through dirty and narrow cameras."""

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from retinagate.evaluation.conditions import CLEAN, NARROW, PROBES, Condition, dirty
from retinagate.evaluation.dataset import CaptureFile, genuine_pairs, impostor_pairs
from retinagate.evaluation.workers import Extracted, Workers
from retinagate.recognition.comparison import overlays
from retinagate.recognition.matching.correlation import FEATURES, correlate
from retinagate.recognition.picture.images import Array
from retinagate.recognition.template import Template

# Of each set, for each condition: people, and impostor pairs to each of their captures.
CLEAN_PAIRS = 40
NARROW_PEOPLE, NARROW_PAIRS = 80, 30
OTHER_PEOPLE, DIRTY_PAIRS = 8, 8


@dataclass(frozen=True)
class Examples:
    features: Array  # pair, alignment (two), feature
    genuine: Array
    kind: Array  # "clean", "narrow", "probe" or "dirty"


def gather(captures: Sequence[CaptureFile], clean: Sequence[Extracted], workers: Workers) -> Examples:
    as_taken = dict(zip(captures, clean, strict=True))
    rows: list[tuple[Array, bool, str]] = []
    for kind, condition, chosen, per_capture in _trials(captures):
        enrolled = [as_taken[capture] for capture in chosen]
        probes = (
            workers.extract([one.path for one in chosen], condition.change) if condition.change else enrolled
        )
        genuine = genuine_pairs(chosen)
        pairs = genuine + impostor_pairs(chosen, per_capture * len(chosen))
        found = workers.pairs(both_alignments, probes if condition.both else enrolled, probes, pairs)
        rows += [(row, n < len(genuine), kind) for n, row in enumerate(found) if row is not None]
    return Examples(*(np.array([row[column] for row in rows]) for column in range(3)))


def both_alignments(a: Template, b: Template) -> Array:
    """Two rows of features; a lone alignment fills both."""
    rows = [correlate(overlay) for overlay in overlays(a, b)] or [np.zeros(len(FEATURES))]
    return np.array([rows[0], rows[-1]], np.float32)


def _trials(captures: Sequence[CaptureFile]) -> Iterator[tuple[str, Condition, list[CaptureFile], int]]:
    """A set is taken for one camera, so its captures meet only each other."""
    rng = random.Random(0)
    for n, (_, group) in enumerate(itertools.groupby(sorted(captures), lambda capture: capture.set)):
        members = list(group)
        yield "clean", CLEAN, members, CLEAN_PAIRS
        yield "narrow", NARROW, _some_people(members, NARROW_PEOPLE, rng), NARROW_PAIRS
        for condition in PROBES:
            yield "probe", condition, _some_people(members, OTHER_PEOPLE, rng), 0
        for condition in dirty(seed=n % 10 * 50):
            yield "dirty", condition, _some_people(members, OTHER_PEOPLE, rng), DIRTY_PAIRS


def _some_people(captures: list[CaptureFile], count: int, rng: random.Random) -> list[CaptureFile]:
    people = sorted({capture.person for capture in captures})
    chosen = set(rng.sample(people, min(count, len(people))))
    return [capture for capture in captures if capture.person in chosen]
