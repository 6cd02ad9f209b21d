"""Every figure of docs/accuracy.md but the features' shares: python -m benchmarks.accuracy DATA"""

import argparse
import csv
import itertools
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.dirt import Task, heavy_tasks, run_task, some_people
from benchmarks.release import released_templates
from retinagate.errors import UnusableImage
from retinagate.evaluation import metrics
from retinagate.evaluation.conditions import NARROW, PROBES, VIDEO, shadows
from retinagate.evaluation.dataset import find_captures, genuine_pairs, impostor_pairs
from retinagate.evaluation.dirt import KINDS, LEVELS, Dirt
from retinagate.evaluation.scenes import everyday_scene, unseen_photographs
from retinagate.evaluation.trial import run_trial
from retinagate.evaluation.vessel_sets import mean_score, score_vessel_set
from retinagate.evaluation.workers import Workers
from retinagate.recognition.comparison import compare
from retinagate.recognition.extraction import extract
from retinagate.recognition.quality import ENROLMENT_CLARITY
from retinagate.recognition.rates import threshold
from retinagate.recognition.template import Template

TEST_SEED = 2000  # choices in the design are made on dirt from seeds below this
SAMPLED, SCENES = 5000, 3000  # impostor pairs where not all are compared; pictures


def scores_of(found):
    return np.array([-np.inf if one is None else one.score for one in found])


def look_alikes(data, workers):
    """A score to each pair of look-alikes.csv."""
    with (data / "look-alikes.csv").open() as file:
        rows = [(data / row["first"], data / row["second"]) for row in csv.DictReader(file)]
    first, second = (workers.extract(paths) for paths in zip(*rows, strict=True))
    return scores_of(workers.pairs(compare, first, second, [(n, n) for n in range(len(rows))]))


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
    grape, deepdrid = (find_captures(data / "identity/test" / name) for name in ("grape", "deepdrid"))
    for condition in [NARROW, *PROBES]:
        trial = run_trial(grape, workers, condition, impostors=None if condition.both else 0)
        show(condition.name, trial.genuine, trial.impostor)
    for captures in grape, deepdrid:
        trial = run_trial(captures, workers, VIDEO, impostors=SAMPLED)
        show(f"{VIDEO.name}, {captures[0].set.name}", trial.genuine, trial.impostor)


def unguided(trial):
    """How many probes neither match nor are told which way to move, and how many could be enrolled."""
    probes = [trial.templates[b] for _, b in trial.genuine_pairs]
    told = [isinstance(one, UnusableImage) and "Move " in one.reason for one in probes]
    usable = [Template.from_bytes(one) for one in trial.templates if type(one) is bytes]
    lost = int(np.sum((trial.genuine < threshold()) & ~np.array(told)))
    return lost, sum(one.clarity >= ENROLMENT_CLARITY for one in usable)


def shadow(data, workers):
    for name, leaves in ("grape", 0.4), ("deepdrid", 0.4), ("grape", 0.25):
        for condition in shadows(leaves):
            trial = run_trial(find_captures(data / "identity/test" / name), workers, condition, impostors=500)
            show(f"{condition.name}, {name}", trial.genuine, trial.impostor)
            print("  {} neither matched nor guided; {} fit to enrol".format(*unguided(trial)))


def clarity_of_scene(seed):
    """None for a scene that is refused."""
    try:
        return extract(everyday_scene(unseen_photographs(), seed)).clarity
    except UnusableImage:
        return None


def scenes(data, workers):
    passed = [one for one in workers.map("Scenes", clarity_of_scene, range(SCENES)) if one is not None]
    fit = sum(one >= ENROLMENT_CLARITY for one in passed)
    print(f"everyday scenes: {len(passed)} of {SCENES} pass as a retina, {fit} fit to enrol", flush=True)


def against_release(captures, workers, impostors):
    """The genuine and the impostor scores of the release's templates against today's probes."""
    paths = [capture.path for capture in captures]
    enrolled, probes = released_templates(paths), workers.extract(paths)
    kinds = genuine_pairs(captures), impostor_pairs(captures, impostors)
    return [scores_of(workers.pairs(compare, enrolled, probes, pairs)) for pairs in kinds]


def release(data, workers):
    for name in "ridb", "grape", "deepdrid":
        captures = find_captures(data / "identity/test" / name)
        show(f"templates of version 0.1, {name}", *against_release(captures, workers, SAMPLED))


def show_dirt(tasks, workers, *groupings):
    results = workers.map("Dirt", run_task, tasks)
    for grouping in groupings:
        groups = defaultdict(list)
        for task, result in zip(tasks, results, strict=True):
            groups[grouping(task)].append(result)
        for name, group in groups.items():
            show(f"{name} ({len(group)} patterns)", *map(np.concatenate, zip(*group, strict=True)))


def lighter_dirt(data, workers):
    grape = find_captures(data / "identity/test/grape")
    patterns = enumerate(itertools.product(KINDS, (0, 1)), TEST_SEED)
    tasks = [
        Task(Dirt(kind, level, seed), some_people(grape, 30, seed), [], impostors=100)
        for seed, (kind, level) in patterns
    ]
    show_dirt(
        tasks,
        workers,
        lambda task: f"{task.dirt.kind}, {LEVELS[task.dirt.level]}",
        lambda task: LEVELS[task.dirt.level],
    )


def heavy_dirt(data, workers, patterns):
    show_dirt(
        heavy_tasks(
            data / "identity/test", workers, KINDS, patterns, pictures=39, first_seed=TEST_SEED + 100
        ),
        workers,
        lambda task: f"heavy {task.dirt.kind}, {task.sample[0].set.name}",
        lambda task: f"heavy, {KINDS[task.dirt.kind].use}",
        lambda task: f"heavy, {'moving' if task.dirt.drift else 'fixed'}",
        lambda task: f"heavy, {task.sample[0].set.name}",
        lambda task: "heavy, all",
    )


def vessels(data, workers):
    for name in "stare", "chase":
        print(name, mean_score(list(score_vessel_set(data / "vessels" / name, workers).values())), flush=True)


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (identity, cameras, shadow, scenes, release, lighter_dirt, heavy_dirt, vessels)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    parser.add_argument("--patterns", type=int, default=4, help="of heavy dirt, to each kind and set")
    arguments = parser.parse_args()
    parts["heavy_dirt"] = partial(heavy_dirt, patterns=arguments.patterns)
    with Workers() as workers:
        for name in arguments.only:
            parts[name](arguments.data, workers)
