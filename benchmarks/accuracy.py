"""Every figure of docs/accuracy.md but the features' shares: python -m benchmarks.accuracy DATA"""

import argparse
import csv
from pathlib import Path

import numpy as np

from retinagate.evaluation import metrics
from retinagate.evaluation.conditions import NARROW, PROBES, TEST_SEED, Condition, dirty
from retinagate.evaluation.dataset import find_captures
from retinagate.evaluation.dirt import Dirt
from retinagate.evaluation.trial import run_trial
from retinagate.evaluation.vessel_sets import mean_score, score_vessel_set
from retinagate.evaluation.workers import Workers
from retinagate.recognition.comparison import compare
from retinagate.recognition.quality import ENROLMENT_CLARITY
from retinagate.recognition.rates import threshold
from retinagate.recognition.template import Template

LIGHTER_DIRT_PAIRS = 2000  # heavy dirt gets every impostor pair
GRIME_PATTERNS = 12


def look_alikes(data, workers):
    """A score to each pair of look-alikes.csv."""
    with (data / "look-alikes.csv").open() as file:
        rows = [(data / row["first"], data / row["second"]) for row in csv.DictReader(file)]
    first, second = (workers.extract(paths) for paths in zip(*rows, strict=True))
    found = workers.pairs(compare, first, second, [(n, n) for n in range(len(rows))])
    return np.array([-np.inf if one is None else one.score for one in found])


def show(name, genuine, impostor):
    line = f"{name}:"
    if len(genuine):
        misses = (metrics.misses(genuine, threshold(templates=size)) for size in (1, 1_000, 100_000))
        line += " missed {}; at 1,000 {.errors}; at 100,000 {.errors};".format(*misses)
    if len(impostor):
        line += f" false matches {metrics.false_matches(impostor, threshold())}, best {impostor.max():.1f}"
    print(line, flush=True)


def identity(data, workers):
    trial = run_trial(find_captures(data / "identity/test"), workers)
    show("test split", trial.genuine, trial.impostor)
    print("  impostors from a score of", {n: int((trial.impostor >= n).sum()) for n in (2, 3, 4, 5)})
    for name in sorted({capture.set.name for capture in trial.captures}):
        inside = np.array([capture.set.name == name for capture in trial.captures])
        genuine = trial.genuine[inside[trial.genuine_pairs].all(1)]
        impostor = trial.impostor[inside[trial.impostor_pairs].all(1)]
        show(name, genuine, impostor)
        usable = [one for one, own in zip(trial.templates, inside, strict=True) if own and type(one) is bytes]
        fit = sum(Template.from_bytes(one).clarity >= ENROLMENT_CLARITY for one in usable)
        print(f"  {inside.sum()} images, {len(usable)} usable, {fit} fit to enrol;", end=" ")
        print(f"EER {metrics.equal_error_rate(genuine, impostor):.2%}")
    show("look-alikes", [], look_alikes(data, workers))


def cameras(data, workers):
    grape = find_captures(data / "identity/test/grape")
    for condition in [NARROW, *PROBES]:
        trial = run_trial(grape, workers, condition, impostors=None if condition.both else 0)
        show(condition.name, trial.genuine, trial.impostor)


def dirt(data, workers):
    grape = find_captures(data / "identity/test/grape")
    for condition in dirty(TEST_SEED):
        pairs = None if "heavy" in condition.name else LIGHTER_DIRT_PAIRS
        trial = run_trial(grape, workers, condition, impostors=pairs)
        show(condition.name, trial.genuine, trial.impostor)


def grime(data, workers):
    """The worst case: DeepDRiD has eyes so faint that this dirt hides their vessels."""
    deepdrid = find_captures(data / "identity/test/deepdrid")
    for seed in range(TEST_SEED, TEST_SEED + GRIME_PATTERNS):
        condition = Condition(f"DeepDRiD, grime {seed}", Dirt("fibres in a film", 1 + seed % 2, seed))
        trial = run_trial(deepdrid, workers, condition, impostors=LIGHTER_DIRT_PAIRS)
        show(condition.name, trial.genuine, trial.impostor)


def vessels(data, workers):
    for name in "stare", "chase":
        print(name, mean_score(list(score_vessel_set(data / "vessels" / name, workers).values())), flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (identity, cameras, dirt, grime, vessels)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    arguments = parser.parse_args()
    with Workers() as workers:
        for name in arguments.only:
            parts[name](arguments.data, workers)
