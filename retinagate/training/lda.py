"""Fits the LDA and the tail of its impostor scores, and writes a model folder."""

import hashlib
import json
import math
from dataclasses import asdict
from typing import Any

import numpy as np
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from retinagate.errors import UnfitModel, UsageError
from retinagate.evaluation.dataset import CaptureFile, genuine_pairs
from retinagate.evaluation.workers import Workers
from retinagate.recognition.matching.correlation import FEATURES
from retinagate.recognition.model import EXTRACTOR, LDA, MANIFEST, QUANTISER, Lda, Tail
from retinagate.recognition.picture.images import Array
from retinagate.training.examples import Examples, gather
from retinagate.training.quantiser import fit_quantiser

MIN_PEOPLE, MIN_GENUINE = 10, 20
ALIGNED = 0.08  # of "throughout"; a genuine pair below it failed to register, and teaches nothing
WEAKEST_GENUINE, HARDEST_IMPOSTORS = 0.15, 0.02  # shares that the LDA learns from: the boundary lies there
SHRINKAGE = 0.01  # the halves add up to the whole, so their weights need steadying
TAIL, MIN_TAIL = 0.005, 30  # share of the impostors that the tail is fitted to, and the fewest
CAUTION = 5  # on other cameras, strangers may score high this many times as often
ONNX_TOLERANCE = 1e-3

_THROUGHOUT = FEATURES.index("throughout")


def train(captures: list[CaptureFile], credits: list[str], workers: Workers) -> dict[str, bytes]:
    """The files of a model folder, by name."""
    people, genuine = len({capture.person for capture in captures}), genuine_pairs(captures)
    if people < MIN_PEOPLE or len(genuine) < MIN_GENUINE:
        raise UsageError(
            f"Training needs {MIN_PEOPLE} people and {MIN_GENUINE} pairs of captures of one eye; "
            f"this folder has {people} and {len(genuine)}."
        )
    clean = workers.extract([capture.path for capture in captures])
    examples = gather(captures, clean, workers)
    quantiser = fit_quantiser(clean, genuine, workers).to_bytes()
    return package(examples, quantiser, {"people": people, "images": len(captures)}, credits)


def package(
    examples: Examples, quantiser: bytes, source: dict[str, Any], credits: list[str]
) -> dict[str, bytes]:
    lda = fit_lda(examples, list(range(len(FEATURES))))
    files = {LDA: _export(lda, examples.features[:, 0]), QUANTISER: quantiser}
    counts = {"genuine_pairs": int(examples.genuine.sum()), "impostor_pairs": int((~examples.genuine).sum())}
    manifest = {
        "extractor": EXTRACTOR,
        "features": FEATURES,
        "weights": np.round(lda.coef_[0].tolist(), 2).tolist(),
        "tail": asdict(fit_tail(margins(lda, examples.features), examples)),
        "sha256": {name: hashlib.sha256(data).hexdigest() for name, data in files.items()},
        "trained_on": source | counts,
        "credits": credits,
    }
    return {**files, MANIFEST: f"{json.dumps(manifest, indent=2)}\n".encode()}


def fit_lda(examples: Examples, columns: list[int]) -> LinearDiscriminantAnalysis:
    """`columns` are the features that it may use."""
    throughout = examples.features[..., _THROUGHOUT]
    best, level = examples.features[np.arange(len(throughout)), throughout.argmax(1)], throughout.max(1)
    genuine, impostor = (
        np.flatnonzero(examples.genuine & (level > ALIGNED)),
        np.flatnonzero(~examples.genuine),
    )
    if min(len(genuine), len(impostor)) < MIN_TAIL:
        raise UsageError(
            "Too few captures are usable, or show the eye of their folder. Run `evaluate` on them."
        )
    weakest = genuine[np.argsort(level[genuine])[: max(MIN_TAIL, int(WEAKEST_GENUINE * len(genuine)))]]
    hardest = impostor[np.argsort(-level[impostor])[: max(MIN_TAIL, int(HARDEST_IMPOSTORS * len(impostor)))]]
    chosen = np.concatenate([weakest, hardest])
    lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=SHRINKAGE)
    return lda.fit(best[chosen][:, columns].astype(float), examples.genuine[chosen])


def margins(lda: LinearDiscriminantAnalysis, features: Array) -> Array:
    """Of each pair's better alignment."""
    return np.asarray(lda.decision_function(features.reshape(-1, features.shape[-1])).reshape(-1, 2).max(1))


def fit_tail(pair_margins: Array, examples: Examples) -> Tail:
    """An exponential tail to each kind of camera; the strictest at one in a million holds for all."""
    tails = []
    for kind in np.unique(examples.kind[~examples.genuine]):
        ranked = np.sort(pair_margins[~examples.genuine & (examples.kind == kind)])[::-1]
        count = max(MIN_TAIL, int(TAIL * len(ranked)))
        if len(ranked) > count:
            start, scale = float(ranked[count]), float(ranked[:count].mean() - ranked[count])
            tails.append(Tail(start + scale * math.log(CAUTION), count / len(ranked), scale))
    return max(tails, key=lambda tail: tail.start + tail.scale * math.log(tail.rate / 1e-6))


def _export(lda: LinearDiscriminantAnalysis, sample: Array) -> bytes:
    inputs = [("features", FloatTensorType([None, len(FEATURES)]))]
    graph = to_onnx(lda, initial_types=inputs, name="lda", options={"zipmap": False, "raw_scores": True})
    exported: bytes = graph.SerializeToString()
    gap = float(abs(Lda(exported).margins(sample) - lda.decision_function(sample.astype(float))).max())
    if not gap <= ONNX_TOLERANCE:
        raise UnfitModel(f"ONNX and scikit-learn disagree by {gap:.2g}. No model was written.")
    return exported
