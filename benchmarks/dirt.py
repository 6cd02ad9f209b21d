"""Recognition behind dirt, for benchmarks.accuracy. Each task is one pattern over a few people's pictures."""

import itertools
import random
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

import retinagate
from retinagate.evaluation.dataset import find_captures, genuine_pairs, impostor_pairs
from retinagate.evaluation.dirt import DRIFT, Dirt
from retinagate.recognition.picture.images import read_image

FAINTEST = 6  # people of a set
LEAST_CLARITY = 0.022  # a little less than enrolment asks for


@dataclass(frozen=True)
class Task:
    dirt: Dirt
    sample: list  # captures of people drawn at random; only their misses count
    faintest: list  # further captures, which only try to pass for someone else
    impostors: int | None = None  # None for every pair


def faintest_people(captures, workers):
    """Those whose pictures are the least clear, of the people who can nearly be enrolled."""
    clarities = defaultdict(list)
    for capture, stored in zip(captures, workers.extract([one.path for one in captures]), strict=True):
        clarities[capture.person].append(
            type(stored) is bytes and retinagate.Template.from_bytes(stored).clarity
        )
    fit = [person for person, own in clarities.items() if max(own) >= LEAST_CLARITY]
    return sorted(fit, key=lambda person: np.mean(clarities[person]))[:FAINTEST]


def heavy_tasks(folder, workers, kinds, patterns, pictures, first_seed, keep=lambda capture: True):
    """`patterns` to each kind and set, fixed and moving in turn, each over about that many `pictures`."""
    seeds, tasks = itertools.count(first_seed), []
    for name in "grape", "deepdrid":
        captures = list(filter(keep, find_captures(folder / name)))
        faintest = faintest_people(captures, workers)
        for kind, n in itertools.product(kinds, range(patterns)):
            dirt = Dirt(kind, 2, next(seeds), DRIFT * (n % 2))
            sample = some_people(captures, pictures, dirt.seed)
            tasks.append(
                Task(dirt, sample, [one for one in captures if one.person in faintest and one not in sample])
            )
    return tasks


def some_people(captures, pictures, seed):
    people = sorted({capture.person for capture in captures})
    chosen = random.Random(seed).sample(
        people, min(len(people), round(pictures * len(people) / len(captures)))
    )
    return [capture for capture in captures if capture.person in chosen]


def run_task(task):
    """The genuine scores and the impostor scores. A pair with a refused picture scores minus infinity."""
    captures, templates = task.sample + task.faintest, {}
    for at, capture in enumerate(captures):
        with suppress(retinagate.UnusableImage):
            templates[at] = retinagate.extract(task.dirt(read_image(capture.path)))

    def score(a, b):
        return retinagate.compare(templates[a], templates[b]).score if {a, b} <= templates.keys() else -np.inf

    kinds = genuine_pairs(task.sample), impostor_pairs(captures, task.impostors)
    return [np.array([score(*pair) for pair in pairs]) for pairs in kinds]
