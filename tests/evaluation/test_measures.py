import itertools
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retinagate.evaluation import metrics
from retinagate.evaluation.dataset import CaptureFile, genuine_pairs, impostor_pairs
from retinagate.evaluation.report import judge_camera


@settings(derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 4), st.sampled_from("lr")), min_size=1, max_size=15))
def test_each_pair_comes_once_and_a_persons_two_eyes_are_no_pair(eyes):
    captures = [CaptureFile(Path(f"set/{person}/{side}/{n}.png")) for n, (person, side) in enumerate(eyes)]
    pairs = list(itertools.combinations(range(len(eyes)), 2))
    assert sorted(genuine_pairs(captures)) == [(a, b) for a, b in pairs if eyes[a] == eyes[b]]
    impostors = sorted(tuple(sorted(pair)) for pair in impostor_pairs(captures))
    assert impostors == [(a, b) for a, b in pairs if eyes[a][0] != eyes[b][0]]


def test_a_refusal_is_a_miss_and_no_impostor_trial():
    scores = np.array([-np.inf, 2, 6, 9])
    assert metrics.misses(scores, 6) == metrics.Rate(2, 4)
    assert metrics.false_matches(scores, 6) == metrics.Rate(2, 3)


def test_no_errors_bound_a_rate_at_three_in_n():
    assert metrics.Rate(0, 3000).upper_bound == pytest.approx(0.001, rel=0.01)


def test_the_equal_error_rate_of_two_gaussians():
    genuine, impostor = np.random.default_rng(0).normal([[2], [0]], 1, (2, 20_000))
    assert metrics.equal_error_rate(genuine, impostor) == pytest.approx(0.159, abs=0.005)
    assert metrics.equal_error_rate(genuine + 100, impostor) == 0


@pytest.mark.parametrize(
    ("false_matches", "misses", "verdict"),
    [
        ((1, 5000), (0, 100), "Strangers matched"),
        ((0, 5000), (4, 100), "too many people away"),
        ((0, 100), (0, 100), "too few pictures"),
        ((0, 5000), (0, 0), "too few pictures"),
        ((0, 5000), (1, 100), "works well"),
    ],
)
def test_the_verdict_on_a_camera(false_matches, misses, verdict):
    assert (
        verdict in judge_camera(metrics.Rate(*false_matches), metrics.Rate(*misses), metrics.Rate(0, 50))[0]
    )
