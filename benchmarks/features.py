"""What each feature adds, and the biometrics paper's protocol: python -m benchmarks.features DATA"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from retinagate.evaluation import metrics
from retinagate.evaluation.dataset import find_captures, genuine_pairs, impostor_pairs
from retinagate.evaluation.workers import Workers
from retinagate.recognition.matching.features import FEATURES
from retinagate.recognition.model import shipped_model
from retinagate.training.examples import both_alignments, gather
from retinagate.training.lda import fit_lda, margins

NAMES = list(FEATURES)
PAPER = NAMES[:5]
PATTERNS = 140  # of heavy dirt, for each split
VARIANTS = {
    "all": NAMES,
    "the paper's five": PAPER,
    **{f"without {name}": [one for one in NAMES if one != name] for name in NAMES[5:] if name != "overlap"},
}


def examples(folder, workers):
    captures = find_captures(folder)
    clean = workers.extract([capture.path for capture in captures])
    return gather(captures, clean, shipped_model().networks, workers, PATTERNS)


def shares(data, workers):
    """Fitted on the train split; misses on the test split, at the one threshold with no false match."""
    train, test = (examples(data / "identity" / split, workers) for split in ("train", "test"))
    kinds = {"as taken": test.genuine & ~test.simulated, "simulated": test.genuine & test.simulated}
    print({kind: int(pairs.sum()) for kind, pairs in kinds.items()}, f"{(~test.genuine).sum()} impostors")
    for name, used in VARIANTS.items():
        columns = [NAMES.index(one) for one in used]
        scores = margins(fit_lda(train, columns), test.features[..., columns])
        missed = scores <= scores[~test.genuine].max()
        print(name, {kind: int(missed[pairs].sum()) for kind, pairs in kinds.items()}, flush=True)


def measure(folder, workers, impostors):
    """Features to each pair, and which pairs are genuine. A refused pair has features of 0."""
    captures = find_captures(folder)
    templates = workers.extract([capture.path for capture in captures])
    genuine, work = genuine_pairs(captures), partial(both_alignments, shipped_model().networks.pair_check)
    found = workers.pairs(work, templates, templates, genuine + impostor_pairs(captures, impostors))
    zero = np.zeros((2, len(FEATURES)))
    return np.array([zero if row is None else row for row in found]), np.arange(len(found)) < len(genuine)


def paper_protocol(data, workers):
    """Five correlations, leave-one-out LDA, and the point of the ROC curve nearest to no errors."""
    for name in "ridb", "deepdrid":
        features, genuine = measure(data / "identity/test" / name, workers, 5000)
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
