"""Trains both networks into a model folder: python -m retinagate.training.networks CAPTURES MODEL PHOTOS

`retinagate train --networks MODEL` then fits the rest of the model to them.
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch

from retinagate.evaluation.dataset import CaptureFile, by_eye, find_captures, is_held_out
from retinagate.evaluation.workers import Workers
from retinagate.recognition.model import PAIR_CHECK, VESSEL_NETWORK, Networks
from retinagate.recognition.network import Network
from retinagate.recognition.runtime import use_one_thread
from retinagate.training.cameras import choose_visitors
from retinagate.training.networks.pair_samples import pairs_of_camera, pairs_of_crowd
from retinagate.training.networks.pair_training import train_pair_check
from retinagate.training.networks.retina_training import (
    UNFITTED,
    find_photographs,
    fit_retina_check,
    with_retina_check,
)
from retinagate.training.networks.targets import targets_of_eye
from retinagate.training.networks.vessel_training import train_vessel_network

VESSEL_STEPS = 30_000
CAMERAS, PAIR_STEPS = 8000, 14_000
CROWDS, CROWD = 100, 48  # further cameras, and the visitors to each


def vessel_network(eyes: Sequence[Sequence[CaptureFile]], effort: float) -> Network:
    with Workers() as workers:
        found = workers.map("Aligning", targets_of_eye, [[one.path for one in eye] for eye in eyes])
    # The smaller sets count twice, so that one camera does not stand for all.
    [(largest, _)] = Counter(eye[0].set for eye in eyes).most_common(1)
    found += [targets for eye, targets in zip(eyes, found, strict=True) if eye[0].set != largest]
    return train_vessel_network([one for targets in found for one in targets], int(effort * VESSEL_STEPS))


def pair_check(
    eyes: Sequence[Sequence[CaptureFile]], vessels: Network, effort: float, start: Network | None
) -> Network:
    first = CAMERAS if start else 0  # a network that goes on learning gets cameras that it has not met
    cameras = list(enumerate(choose_visitors(eyes, int(effort * CAMERAS), seed=first), first))
    crowds = list(enumerate(choose_visitors(eyes, round(effort * CROWDS), first + 1, CROWD), first))
    with Workers() as workers:
        found = workers.map("Simulating", partial(pairs_of_camera, vessels), cameras)
        found += workers.map("Simulating crowds", partial(pairs_of_crowd, vessels), crowds)
    return train_pair_check([pair for pairs in found for pair in pairs], int(effort * PAIR_STEPS), start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("captures", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("photographs", type=Path, nargs="+", help="folders of pictures with no retina")
    parser.add_argument("--effort", type=float, default=1, help="a share of the usual steps, for a trial")
    parser.add_argument(
        "--start", type=Path, help="keep this model's vessel network, and train its pair check on"
    )
    arguments = parser.parse_args()
    use_one_thread()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    captures, photographs = find_captures(arguments.captures), find_photographs(arguments.photographs)
    eyes = by_eye([capture for capture in captures if not is_held_out(capture)])
    arguments.model.mkdir(parents=True, exist_ok=True)
    start = Networks.read(arguments.start) if arguments.start else None
    vessels = with_retina_check(start.vessels if start else vessel_network(eyes, arguments.effort), UNFITTED)
    check = pair_check(eyes, vessels, arguments.effort, start.pair_check if start else None)
    with Workers() as workers:
        vessels = fit_retina_check(vessels, captures, photographs, workers)
    for name, network in (VESSEL_NETWORK, vessels), (PAIR_CHECK, check):
        (arguments.model / name).write_bytes(network.onnx)


if __name__ == "__main__":
    main()
