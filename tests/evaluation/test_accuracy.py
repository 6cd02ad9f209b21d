"""A quick sample of every row of docs/accuracy.md, on the test split."""

import numpy as np
import pytest

import retinagate
from benchmarks.accuracy import look_alikes
from benchmarks.galleries import synthetic_templates
from retinagate.evaluation.conditions import NARROW, PROBES, TEST_SEED, dirty
from retinagate.evaluation.dataset import find_captures
from retinagate.evaluation.trial import run_trial
from retinagate.evaluation.vessel_sets import mean_score, score_vessel_set
from retinagate.evaluation.workers import Workers
from retinagate.recognition.quality import ENROLMENT_CLARITY
from retinagate.recognition.rates import threshold


@pytest.fixture(scope="module")
def workers():
    with Workers() as pool:
        yield pool


@pytest.fixture(scope="module")
def grape_sample(data):
    return find_captures(data / "identity/test/grape")[:32]


def check(trial, most_missed):
    assert len(trial.genuine) >= 20
    assert np.mean(trial.genuine < threshold()) <= most_missed
    assert np.all(trial.impostor < threshold())


@pytest.mark.parametrize(("name", "most_missed"), [("ridb", 0), ("grape", 1 / 128), ("deepdrid", 0.03)])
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


@pytest.mark.parametrize("condition", dirty(TEST_SEED)[2::3], ids=lambda one: one.name)
def test_heavy_dirt(data, workers, condition):
    trial = run_trial(find_captures(data / "identity/test/grape"), workers, condition, impostors=300)
    check(trial, 0.8 if "film" in condition.name else 0.2)  # a heavy film hides most vessels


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
    assert stare.f1 >= 0.765
    assert chase.f1 >= 0.74
