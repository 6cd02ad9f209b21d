"""What each feature adds, and the biometrics paper's protocol: python -m benchmarks.features DATA"""

import argparse
from pathlib import Path
from unittest.mock import patch

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from retinagate.evaluation import metrics
from retinagate.evaluation.conditions import CLEAN, TEST_SEED, dirty
from retinagate.evaluation.dataset import find_captures, genuine_pairs, impostor_pairs
from retinagate.evaluation.workers import Workers
from retinagate.recognition import correlation
from retinagate.recognition.matching.correlation import FEATURES
from retinagate.recognition.matching.overlay import Overlay
from retinagate.training.examples import Examples, both_alignments
from retinagate.training.lda import fit_lda, margins

PAPER = FEATURES[:5]
IMPOSTORS = 1500  # of each set
DIRT = "fibres, heavy", "dust film, heavy", "fibres in a film, heavy"
# A name, the way of measuring (a place in `four_ways`), and the features that the LDA gets.
VARIANTS = [
    ("all", 0, FEATURES),
    ("the paper's five", 0, PAPER),
    *((f"without {name}", 0, [one for one in FEATURES if one != name]) for name in FEATURES[5:]),
    ("without the EM tree", 1, [one for one in FEATURES if one != "tree"]),
    ("camera marks left in", 2, FEATURES),
    ("without the veto on dirt", 3, FEATURES),
]


def four_ways(a, b):
    """As shipped; trusting a still eye whatever its tree; counting the camera's marks; with no veto."""
    ways = [both_alignments(a, b)]
    with patch.object(correlation, "TRUSTED_TREE", (-2, -1)):
        ways.append(both_alignments(a, b))
    with patch.object(Overlay, "suspect", property(lambda overlay: overlay.overlap * 0)):
        ways.append(both_alignments(a, b))
    with patch.object(correlation, "shares_only_dirt", lambda overlay: False):
        ways.append(both_alignments(a, b))
    return ways


def measure(folder, condition, workers, impostors=IMPOSTORS, work=four_ways):
    """Features to each pair, and which pairs are genuine. A refused pair has features of 0."""
    captures = find_captures(folder)
    templates = workers.extract([capture.path for capture in captures], condition.change)
    genuine = genuine_pairs(captures)
    found = workers.pairs(work, templates, templates, genuine + impostor_pairs(captures, impostors))
    zero = np.zeros_like(next(row for row in found if row is not None))
    return np.array([zero if row is None else row for row in found]), np.arange(len(found)) < len(genuine)


def split(folder, seed, workers):
    sets = {name: measure(folder / name, CLEAN, workers) for name in ("deepdrid", "grape")}
    sets |= {one.name: measure(folder / "grape", one, workers) for one in dirty(seed) if one.name in DIRT}
    kinds = np.repeat(list(sets), [len(genuine) for _, genuine in sets.values()])
    return *(np.concatenate(column) for column in zip(*sets.values(), strict=True)), kinds


def shares(data, workers):
    """Fitted on the train split; misses on the test split, at the one threshold with no false match."""
    train = split(data / "identity/train", 0, workers)
    features, genuine, kinds = split(data / "identity/test", TEST_SEED, workers)
    for name, way, used in VARIANTS:
        columns = [FEATURES.index(one) for one in used]
        lda = fit_lda(Examples(train[0][:, way], *train[1:]), columns)
        scores = margins(lda, features[:, way][..., columns])
        missed = scores <= scores[~genuine].max()
        print(name, {str(kind): int(missed[genuine & (kinds == kind)].sum()) for kind in np.unique(kinds)})


def paper_protocol(data, workers):
    """Five correlations, leave-one-out LDA, and the point of the ROC curve nearest to no errors."""
    for name in "ridb", "deepdrid":
        features, genuine = measure(data / "identity/test" / name, CLEAN, workers, 5000, both_alignments)
        best = features[np.arange(len(features)), features[..., 0].argmax(1), : len(PAPER)]
        lda = LinearDiscriminantAnalysis()
        scores = cross_val_predict(lda, best, genuine, cv=LeaveOneOut(), method="decision_function")
        false_match, miss = metrics.trade_off(scores[genuine], scores[~genuine])
        at = np.hypot(false_match, miss).argmin()
        counts = f"{genuine.sum()} genuine, {(~genuine).sum()} impostor pairs"
        print(f"{name}: FPR {false_match[at]:.2%}, FNR {miss[at]:.2%} ({counts})", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    with Workers() as workers:
        paper_protocol(data, workers)
        shares(data, workers)
