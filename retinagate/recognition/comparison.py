"""Steps 5 to 7: from two templates to a decision."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from retinagate.recognition.matching.features import FEATURES, measure_features
from retinagate.recognition.matching.overlay import Overlay
from retinagate.recognition.matching.registration import find_warps
from retinagate.recognition.model import Model, shipped_model
from retinagate.recognition.picture.images import Array
from retinagate.recognition.rates import threshold
from retinagate.recognition.template import Template, require_templates


@dataclass(frozen=True)
class Comparison:
    match: bool  # at the threshold for a single comparison
    score: float  # minus the power of ten of the chance that a stranger scores as much
    features: dict[str, float]  # all 0 where the eyes could not be aligned

    def __bool__(self) -> bool:
        """Or else `if compare(a, b)` would admit everyone."""
        return self.match


def compare(a: Template, b: Template, model: Model | None = None) -> Comparison:
    require_templates(a, b)
    return best_overlay(a, b, model)[0]


def best_overlay(a: Template, b: Template, model: Model | None = None) -> tuple[Comparison, Overlay | None]:
    """The comparison, and the alignment that it rests on."""
    model = model or shipped_model()
    tried: list[tuple[Comparison, Overlay | None]] = []
    for overlay in overlays(a, b):
        features = measure_features(overlay, a.placement, b.placement, model.networks.pair_check)
        tried.append((_judge(features, model), overlay))
        if tried[-1][0].match:
            break
    return max(tried or [(_judge(np.zeros(len(FEATURES)), model), None)], key=lambda one: one[0].score)


def overlays(a: Template, b: Template) -> Iterator[Overlay]:
    """The likeliest alignment, and on demand a second: the first may be that of dirt on the lens."""
    for warp in find_warps(a.keypoints, b.keypoints):
        if (overlay := Overlay(a.vessels, b.vessels, warp).polished()).aligned:
            yield overlay


def _judge(features: Array, model: Model) -> Comparison:
    score = model.score(features)
    return Comparison(score >= threshold(), score, dict(zip(FEATURES, features.tolist(), strict=True)))
