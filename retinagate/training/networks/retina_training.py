"""Fits the retina check to a vessel network, on eyes and on everyday photographs that are new to it."""

import itertools
import json
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from retinagate.errors import UnusableImage, UsageError
from retinagate.evaluation.conditions import NARROW, VIDEO, Change, shadows
from retinagate.evaluation.dataset import CaptureFile, image_files, is_held_out
from retinagate.evaluation.dirt import FITTED_KINDS, Dirt
from retinagate.evaluation.scenes import SIDE, everyday_scene
from retinagate.evaluation.workers import Workers
from retinagate.recognition.extraction import trace_vessels
from retinagate.recognition.network import Network
from retinagate.recognition.picture.images import Array, as_frame, read_image, thumbnail, to_eight_bits
from retinagate.recognition.vessels.retina_check import WEIGHTS, retina_signs
from retinagate.training.networks.layers import SURVEY
from retinagate.training.networks.scenes import random_scene

MIN_PHOTOGRAPHS, SCENES = 30, 100  # scenes to each photograph
DRAWN_SCENES = 4000  # like those that the network learned from, so that the check does not forget them
# For each regression: how many of the signs it reads, and the share of the eyes' pictures that it refuses.
# Most of those are behind heavy dirt or from a poor camera.
REGRESSIONS = (3, 0.025), (3 + SURVEY, 0.015)
UNFITTED = np.eye(1, 3 + SURVEY + 1)  # the network's own verdict


def with_retina_check(network: Network, weights: Array) -> Network:
    graph = onnx.load_from_string(network.onnx)
    onnx.helper.set_model_props(graph, {WEIGHTS: json.dumps(weights.round(5).tolist())})
    return Network(graph.SerializeToString())


def find_photographs(folders: Sequence[Path]) -> list[Path]:
    """Icons, and whatever else is too small or unreadable, are passed over."""
    found = []
    for path in itertools.chain(*map(image_files, folders)):
        with suppress(UnusableImage):
            read_image(path)
            found.append(path)
    if len(found) < MIN_PHOTOGRAPHS:
        raise UsageError(f"There are {len(found)} photographs; the retina check needs {MIN_PHOTOGRAPHS}.")
    return found


def fit_retina_check(
    network: Network, captures: Sequence[CaptureFile], photographs: Sequence[Path], workers: Workers
) -> Network:
    paths = [capture.path for capture in captures]
    of_eyes = workers.map("Checking eyes", partial(_of_eye, network), list(enumerate(paths)))
    of_scenes = workers.map("Checking scenes", partial(_of_scenes, network), list(enumerate(photographs)))
    of_scenes += workers.map("Checking drawn scenes", partial(_of_drawn_scene, network), range(DRAWN_SCENES))
    held_out = [rows for capture, rows in zip(captures, of_eyes, strict=True) if is_held_out(capture)]
    fit = partial(_regression, np.vstack(of_eyes), np.vstack(of_scenes), np.vstack(held_out))
    return with_retina_check(network, np.array([fit(*one) for one in REGRESSIONS]))


def _regression(eyes: Array, scenes: Array, held_out: Array, count: int, refused: float) -> Array:
    """The network is too sure of the eyes that it learned from, so the held-out ones set the scale."""
    signs = np.vstack([eyes, scenes])[:, :count]
    scaler, weights = StandardScaler().fit(signs), np.zeros(eyes.shape[1])
    model = LogisticRegression(C=0.2).fit(scaler.transform(signs), np.arange(len(signs)) < len(eyes))
    weights[:count] = model.coef_[0] / scaler.scale_
    limit, usual = np.quantile(held_out @ weights, [refused, 0.5])
    weights[-1] = -limit
    return np.asarray(weights / (usual - limit))


def _of_eye(network: Network, task: tuple[int, Path]) -> Array:
    seed, path = task
    poor = (NARROW, VIDEO, *shadows(0.4))[seed % 4].change
    changes: list[Change | None] = [None, poor, Dirt(FITTED_KINDS[seed % len(FITTED_KINDS)], 2, seed)]
    frame = to_eight_bits(read_image(path))
    return np.vstack([_signs(change(frame) if change else frame, network) for change in changes])


def _of_scenes(network: Network, task: tuple[int, Path]) -> Array:
    number, path = task
    photograph = to_eight_bits(thumbnail(read_image(path), 2 * SIDE))
    seeds = range(number * SCENES, (number + 1) * SCENES)
    return np.vstack([_signs(as_frame(everyday_scene([photograph], seed)), network) for seed in seeds])


def _of_drawn_scene(network: Network, seed: int) -> Array:
    drawn = random_scene(np.random.default_rng([seed, 1]), SIDE)
    return _signs(as_frame(everyday_scene([drawn], seed)), network)


def _signs(frame: Array, network: Network) -> Array:
    """One row, or none for a picture that is refused whatever the retina check says."""
    with suppress(UnusableImage):
        if (steps := trace_vessels(frame, network)).quality.shows_vessels:
            return retina_signs(steps.vessels, steps.map)[None]
    return np.zeros((0, UNFITTED.size))
