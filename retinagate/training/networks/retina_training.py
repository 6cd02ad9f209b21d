"""Fits the retina check to a vessel network, on eyes and scenes that the network has not seen."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from sklearn.linear_model import LogisticRegression

from retinagate.errors import UnusableImage
from retinagate.evaluation.conditions import NARROW, VIDEO, Change, shadows
from retinagate.evaluation.dirt import FITTED_KINDS, Dirt
from retinagate.evaluation.scenes import everyday_scene, held_out_photographs
from retinagate.evaluation.workers import Workers
from retinagate.recognition.extraction import trace_vessels
from retinagate.recognition.network import Network
from retinagate.recognition.picture.images import Array, as_frame, read_image, to_eight_bits
from retinagate.recognition.vessels.retina_check import WEIGHTS, retina_signs

SCENES = 2000
REFUSED = 0.03  # share of the eyes' pictures, most of which are behind heavy dirt or from a poor camera
UNFITTED = [1.0, 0.0, 0.0, 0.0]  # the network's own verdict


def with_retina_check(network: Network, weights: Sequence[float]) -> Network:
    graph = onnx.load_from_string(network.onnx)
    onnx.helper.set_model_props(graph, {WEIGHTS: json.dumps(list(weights))})
    return Network(graph.SerializeToString())


def fit_retina_check(network: Network, paths: Sequence[Path], workers: Workers) -> Network:
    eyes = np.vstack(workers.map("Checking eyes", partial(_of_eye, network), list(enumerate(paths))))
    scenes = np.vstack(workers.map("Checking scenes", partial(_of_scene, network), range(SCENES)))
    is_eye = np.arange(len(eyes) + len(scenes)) < len(eyes)
    [weights] = LogisticRegression(C=10, max_iter=1000).fit(np.vstack([eyes, scenes])[:, :-1], is_eye).coef_
    weights /= weights[0]
    return with_retina_check(
        network, [*weights.tolist(), -float(np.quantile(eyes[:, :-1] @ weights, REFUSED))]
    )


def _of_eye(network: Network, task: tuple[int, Path]) -> Array:
    seed, path = task
    poor = (NARROW, VIDEO, *shadows(0.4))[seed % 4].change
    changes: list[Change | None] = [None, poor, Dirt(FITTED_KINDS[seed % len(FITTED_KINDS)], 2, seed)]
    frame = to_eight_bits(read_image(path))
    return np.vstack([_signs(change(frame) if change else frame, network) for change in changes])


def _of_scene(network: Network, seed: int) -> Array:
    return _signs(as_frame(everyday_scene(held_out_photographs(), seed)), network)


def _signs(frame: Array, network: Network) -> Array:
    """One row, or none for a picture that is refused whatever the retina check says."""
    with suppress(UnusableImage):
        if (steps := trace_vessels(frame, network)).quality.shows_vessels:
            return retina_signs(steps.vessels, steps.map)[None]
    return np.zeros((0, len(UNFITTED)))
