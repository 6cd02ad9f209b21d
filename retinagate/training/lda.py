"""Fits the LDA and the tail of its impostor scores, and writes a model folder."""

import hashlib
import json
from dataclasses import asdict
from typing import Any

import numpy as np
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from retinagate.errors import UnfitModel, UsageError
from retinagate.evaluation.dataset import CaptureFile, genuine_pairs
from retinagate.evaluation.workers import Workers
from retinagate.recognition.matching.features import FEATURES
from retinagate.recognition.model import (
    EXTRACTOR,
    LDA,
    MANIFEST,
    PAIR_CHECK,
    QUANTISER,
    VESSEL_NETWORK,
    Networks,
    Tail,
    lda_margins,
)
from retinagate.recognition.network import Network
from retinagate.recognition.picture.images import Array
from retinagate.recognition.rates import threshold
from retinagate.recognition.search.quantiser import Quantiser
from retinagate.training.examples import Examples, gather
from retinagate.training.quantiser import fit_quantiser

MIN_PEOPLE, MIN_GENUINE = 10, 20
PATTERNS_PER_PERSON = 2  # of heavy dirt
LEAST_PATTERNS, MOST_PATTERNS = 100, 560  # with fewer, too few strangers align for the LDA to learn from
WEAKEST_GENUINE, HARDEST_IMPOSTORS = 0.05, 0.03  # shares that the LDA learns from: the boundary lies there
SHRINKAGE = 0.01  # the halves add up to the whole, so their weights need steadying
TAIL, MIN_TAIL = 0.002, 30  # share of the impostors that the tail is fitted to, and the fewest
ONNX_TOLERANCE = 1e-3
TOO_FEW = "Too few captures are usable, or show the eye of their folder. Run `evaluate` on them."
OVERLAPPING = (
    "The model would miss most genuine pairs, because strangers score as high. No model was written. "
    "Run `evaluate` on the captures, and look for an eye that is filed under two people."
)

_GUESS = np.array([{"whole": 0.3, "check": 1}.get(name, 0) for name in FEATURES])


def train(
    captures: list[CaptureFile],
    networks: Networks,
    quantiser: Quantiser | None,
    credits: list[str],
    workers: Workers,
) -> dict[str, bytes]:
    """The files of a model folder, by name. A quantiser is fitted unless one is given."""
    people, genuine = len({capture.person for capture in captures}), genuine_pairs(captures)
    if people < MIN_PEOPLE or len(genuine) < MIN_GENUINE:
        raise UsageError(
            f"Training needs {MIN_PEOPLE} people and {MIN_GENUINE} pairs of captures of one eye; "
            f"this folder has {people} and {len(genuine)}."
        )
    clean = workers.extract([capture.path for capture in captures], network=networks.vessels)
    if sum(isinstance(clean[a], bytes) and isinstance(clean[b], bytes) for a, b in genuine) < MIN_GENUINE:
        raise UsageError(TOO_FEW)
    patterns = int(np.clip(PATTERNS_PER_PERSON * people, LEAST_PATTERNS, MOST_PATTERNS))
    examples = gather(captures, clean, networks, workers, patterns)
    quantiser = quantiser or fit_quantiser(clean, genuine, workers)
    return package(examples, networks, quantiser, {"people": people, "images": len(captures)}, credits)


def package(
    examples: Examples, networks: Networks, quantiser: Quantiser, source: dict[str, Any], credits: list[str]
) -> dict[str, bytes]:
    lda = fit_lda(examples, list(range(len(FEATURES))))
    pair_margins = margins(lda, examples.features)
    tail = fit_tail(pair_margins, examples)
    if np.median(tail.score(pair_margins[examples.genuine & ~examples.simulated])) < threshold():
        raise UnfitModel(OVERLAPPING)
    files = {
        VESSEL_NETWORK: networks.vessels.onnx,
        PAIR_CHECK: networks.pair_check.onnx,
        LDA: _export(lda, examples.features[:, 0]),
        QUANTISER: quantiser.to_bytes(),
    }
    counts = {"genuine_pairs": int(examples.genuine.sum()), "impostor_pairs": int((~examples.genuine).sum())}
    manifest = {
        "extractor": EXTRACTOR,
        "features": list(FEATURES),
        "weights": np.round(lda.coef_[0].tolist(), 2).tolist(),
        "tail": asdict(tail),
        "sha256": {name: hashlib.sha256(data).hexdigest() for name, data in files.items()},
        "trained_on": source | counts,
        "credits": credits,
    }
    return {**files, MANIFEST: f"{json.dumps(manifest, indent=2)}\n".encode()}


def fit_lda(examples: Examples, columns: list[int]) -> LinearDiscriminantAnalysis:
    """Parts the weakest genuine pairs as taken from the hardest impostors of any camera.

    `columns` are the features that it may use. Which pairs are weak or hard depends on the LDA, so a rough
    guess picks the first ones. Simulated genuine pairs are left out, since many show no vessel at all.
    """
    best = examples.features[np.arange(len(examples.genuine)), (examples.features @ _GUESS).argmax(1)]
    aligned = best.any(1)
    # Dirt lines up in full, so the LDA would reward a small overlap. Only the pair check may weigh it.
    best[:, list(FEATURES).index("overlap")] = 0
    genuine = np.flatnonzero(aligned & examples.genuine & ~examples.simulated)
    impostor = np.flatnonzero(aligned & ~examples.genuine)
    if len(genuine) < MIN_GENUINE or len(impostor) <= MIN_TAIL:
        raise UsageError(TOO_FEW)
    lda, margin = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=SHRINKAGE), best @ _GUESS
    for _ in range(2):
        weakest = genuine[np.argsort(margin[genuine])[: max(MIN_TAIL, int(WEAKEST_GENUINE * len(genuine)))]]
        hardest = impostor[
            np.argsort(-margin[impostor])[: max(MIN_TAIL, int(HARDEST_IMPOSTORS * len(impostor)))]
        ]
        chosen = np.concatenate([weakest, hardest])
        lda.fit(best[chosen][:, columns].astype(float), examples.genuine[chosen])
        margin = lda.decision_function(best[:, columns])
    return lda


def margins(lda: LinearDiscriminantAnalysis, features: Array) -> Array:
    """Of each pair's better alignment."""
    return np.asarray(lda.decision_function(features.reshape(-1, features.shape[-1])).reshape(-1, 2).max(1))


def fit_tail(pair_margins: Array, examples: Examples) -> Tail:
    """An exponential tail to the simulated impostors. Those of a clean camera lie far below it."""
    ranked = np.sort(pair_margins[~examples.genuine & examples.simulated])[::-1]
    count = max(MIN_TAIL, int(TAIL * len(ranked)))
    return Tail(float(ranked[count]), count / len(ranked), float(ranked[:count].mean() - ranked[count]))


def _export(lda: LinearDiscriminantAnalysis, sample: Array) -> bytes:
    inputs = [("features", FloatTensorType([None, len(FEATURES)]))]
    graph = to_onnx(lda, initial_types=inputs, name="lda", options={"zipmap": False, "raw_scores": True})
    exported: bytes = graph.SerializeToString()
    gap = float(
        abs(lda_margins(Network(exported), sample) - lda.decision_function(sample.astype(float))).max()
    )
    if not gap <= ONNX_TOLERANCE:
        raise UnfitModel(f"ONNX and scikit-learn disagree by {gap:.2g}. No model was written.")
    return exported
