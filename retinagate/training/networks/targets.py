"""What the vessel network should answer: the classical map, less what the eye's other capture lacks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from retinagate.recognition.matching.keypoints import find_keypoints
from retinagate.recognition.matching.overlay import Overlay
from retinagate.recognition.matching.registration import find_warps
from retinagate.recognition.picture.field_of_view import find_field_of_view, take_view
from retinagate.recognition.picture.filters import shrink, square
from retinagate.recognition.picture.images import Array, read_image
from retinagate.recognition.vessels.bias import correct_bias
from retinagate.recognition.vessels.lines import find_lines
from retinagate.recognition.vessels.vessel_map import SIDE, USUAL_LEVEL, VesselMap
from retinagate.recognition.vessels.vessel_tree import find_tree
from retinagate.training.classical import classical_map

TREE_SIZE = 4 * SIDE  # px at which the tree is found; the thin vessels need it
ALIGNED = 0.25  # correlation from which another capture is trusted to lie on this one
UNCONFIRMED = 0.4  # weight of a pixel that no other capture shows: it may be the camera's own dirt


@dataclass(frozen=True)
class Target:
    path: Path
    planes: Array  # strength, the share of a pixel that is vessel, and the weight of both, as channels


def targets_of_eye(paths: Sequence[Path]) -> list[Target]:
    found = [_classical(path) for path in paths]
    keypoints = [find_keypoints(vessels.filled) for vessels, _ in found]
    targets = []
    for at, (vessels, own) in enumerate(found):
        total, count = np.zeros_like(own), np.zeros((SIDE, SIDE, 1), np.float32)
        for other in set(range(len(found))) - {at}:
            warps = find_warps(keypoints[at], keypoints[other])
            overlays = (Overlay(vessels, found[other][0], warp).polished() for warp in warps)
            if overlay := next((one for one in overlays if one.correlation > ALIGNED), None):
                total += _agreed(own, overlay.lay(found[other][1])) * overlay.overlap[..., None]
                count += overlay.overlap[..., None]
        weight = np.where(count, 1, UNCONFIRMED * vessels.field[..., None])
        planes = np.dstack([np.where(count, total / np.maximum(count, 1), own), weight])
        targets.append(Target(paths[at], planes.astype(np.float32)))
    return targets


def _classical(path: Path) -> tuple[VesselMap, Array]:
    frame = read_image(path)
    found = find_field_of_view(frame)
    vessels, fine = classical_map(take_view(frame, found, 2 * SIDE)), take_view(frame, found, TREE_SIZE)
    lines = find_lines(correct_bias(fine), fine.field, TREE_SIZE)
    tree = find_tree(lines).astype(np.float32)
    return vessels, np.dstack([vessels.filled / USUAL_LEVEL, shrink(tree, SIDE)])


def _agreed(own: Array, other: Array) -> Array:
    """The mean of two captures, each first cut down to about what the other shows within a pixel."""
    cut = [np.minimum(a, cv2.dilate(b, square(3)) + 0.2) for a, b in ((own, other), (other, own))]
    return np.asarray(0.6 * cut[0] + 0.4 * cut[1])
