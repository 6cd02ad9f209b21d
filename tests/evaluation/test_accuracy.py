"""A quick sample of every row of docs/accuracy.md, on the test split."""

from dataclasses import replace

import numpy as np
import pytest

import retinagate
from benchmarks.accuracy import TEST_SEED, against_release, clarity_of_scene, look_alikes, unguided
from benchmarks.dirt import Task, heavy_tasks, run_task, some_people
from benchmarks.galleries import synthetic_templates
from retinagate.evaluation.conditions import NARROW, PROBES, VIDEO, shadows
from retinagate.evaluation.dataset import find_captures
from retinagate.evaluation.dirt import KINDS, Dirt
from retinagate.evaluation.trial import run_trial
from retinagate.evaluation.vessel_sets import mean_score, score_vessel_set
from retinagate.evaluation.workers import Workers
from retinagate.recognition.quality import ENROLMENT_CLARITY
from retinagate.recognition.rates import threshold


class Remembering(Workers):
    """Extracts each unchanged picture once, for all the tests."""

    def __init__(self):
        super().__init__()
        self._known = {}

    def extract(self, paths, change=None, network=None):
        if change:
            return super().extract(paths, change)
        new = [path for path in paths if path not in self._known]
        self._known |= zip(new, super().extract(new), strict=True)
        return [self._known[path] for path in paths]


@pytest.fixture(scope="module")
def workers():
    with Remembering() as pool:
        yield pool


@pytest.fixture(scope="module")
def grape_sample(data):
    return find_captures(data / "identity/test/grape")[:32]


def check(trial, most_missed):
    assert len(trial.genuine) >= 20
    assert np.mean(trial.genuine < threshold()) <= most_missed
    assert np.all(trial.impostor < threshold())


@pytest.mark.parametrize(("name", "most_missed"), [("ridb", 0), ("grape", 0), ("deepdrid", 0.015)])
def test_each_set(data, workers, name, most_missed):
    trial = run_trial(find_captures(data / "identity/test" / name), workers, impostors=1500)
    check(trial, most_missed)
    assert len(trial.refusals) <= 0.08 * len(trial.captures)


@pytest.mark.parametrize("name", ["ridb", "grape", "deepdrid"])
def test_a_picture_matches_itself(data, workers, name):
    """Or else the door could not tell that two frames show one eye."""
    stored = workers.extract([one.path for one in find_captures(data / "identity/test" / name)[:100]])
    templates = [retinagate.Template.from_bytes(one) for one in stored if type(one) is bytes]
    assert all(retinagate.compare(one, one) for one in templates if one.clarity >= ENROLMENT_CLARITY)


def test_look_alikes(data, workers):
    scores = look_alikes(data, workers)
    assert np.isfinite(scores).sum() > 50
    assert scores.max() < threshold()


def behind_dirt(tasks, workers):
    return map(np.concatenate, zip(*workers.map("Dirt", run_task, tasks), strict=True))


@pytest.mark.parametrize("level", [0, 1], ids=["light", "medium"])
def test_lighter_dirt(data, workers, level):
    grape = find_captures(data / "identity/test/grape")
    seeded = enumerate(KINDS, TEST_SEED)
    tasks = [Task(Dirt(kind, level, seed), some_people(grape, 8, seed), [], 8) for seed, kind in seeded]
    genuine, impostor = behind_dirt(tasks, workers)
    assert len(genuine) > 100
    assert np.mean(genuine < threshold()) <= 0.05
    assert impostor.max() < threshold()


def test_heavy_dirt(data, workers):
    """Each kind on each set, fixed on one and moving on the other, with the faintest people added."""
    tasks = heavy_tasks(data / "identity/test", workers, KINDS, patterns=2, pictures=8, first_seed=TEST_SEED)
    grape, deepdrid = tasks[: len(tasks) // 2], tasks[len(tasks) // 2 :]
    sample = [*grape[::4], *grape[3::4], *deepdrid[1::4], *deepdrid[2::4]]
    genuine, impostor = behind_dirt(
        [replace(one, faintest=one.faintest[::3], impostors=100) for one in sample], workers
    )
    assert len(genuine) > 150
    assert np.mean(genuine < threshold()) <= 0.3
    assert np.isfinite(impostor).sum() > 2000
    assert impostor.max() < threshold()


@pytest.mark.parametrize(("name", "most_missed"), [("grape", 0.02), ("deepdrid", 0.2)])
def test_infrared_video(data, workers, name, most_missed):
    check(
        run_trial(find_captures(data / "identity/test" / name)[:80], workers, VIDEO, impostors=200),
        most_missed,
    )


@pytest.mark.parametrize("condition", shadows(0.4), ids=lambda one: one.name)
def test_a_shadow_that_leaves_two_fifths(grape_sample, workers, condition):
    check(run_trial(grape_sample, workers, condition, impostors=100), 0.1)


@pytest.mark.parametrize("condition", shadows(0.25), ids=lambda one: one.name)
def test_a_crescent_matches_or_is_guided_and_is_never_fit_to_enrol(grape_sample, workers, condition):
    assert unguided(run_trial(grape_sample, workers, condition, impostors=0)) == (0, 0)


def test_everyday_scenes(workers):
    passed = [one for one in workers.map("Scenes", clarity_of_scene, range(400)) if one is not None]
    assert len(passed) <= 0.01 * 400  # short of the goal of 0.5 %, as docs/accuracy.md says
    assert all(clarity < ENROLMENT_CLARITY for clarity in passed)


@pytest.mark.parametrize(("name", "most_missed"), [("grape", 0), ("deepdrid", 5 / 198)])
def test_templates_of_version_0_1_miss_no_more_than_that_version_did(data, workers, name, most_missed):
    genuine, impostor = against_release(find_captures(data / "identity/test" / name), workers, 300)
    assert np.mean(genuine < threshold()) <= most_missed
    assert impostor.max() < threshold()


@pytest.mark.parametrize("condition", [NARROW, *PROBES], ids=lambda one: one.name)
def test_other_cameras_and_poses(grape_sample, workers, condition):
    trial = run_trial(grape_sample, workers, condition, impostors=200 if condition.both else 0)
    check(trial, 1 / len(trial.genuine))  # the whole set may miss two


def test_a_search_among_a_thousand_finds_what_compare_finds(data, workers):
    trial = run_trial(find_captures(data / "identity/test/deepdrid")[:160], workers, impostors=0)
    templates = {
        at: retinagate.Template.from_bytes(one)
        for at, one in enumerate(trial.templates)
        if type(one) is bytes
    }
    pairs = [
        pair
        for pair, score in zip(trial.genuine_pairs, trial.genuine, strict=True)
        if score >= threshold(templates=1000)
    ]
    gallery = retinagate.Gallery()
    for at, _ in pairs:
        gallery.add(at, templates[at])
    for template in synthetic_templates(list(templates.values()), 1000 - len(gallery)):
        gallery.add("filler", template)
    assert len(pairs) > 70
    assert [(hit := gallery.identify(templates[probe])) and hit.id for _, probe in pairs] == [
        at for at, _ in pairs
    ]


def test_vessels(data, workers):
    stare, chase = (
        mean_score(list(score_vessel_set(data / "vessels" / name, workers).values()))
        for name in ("stare", "chase")
    )
    assert stare.accuracy >= 0.953
    assert stare.true_positive_rate >= 0.75
    assert stare.f1 >= 0.79
    assert chase.f1 >= 0.76
