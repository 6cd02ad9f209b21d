"""Scores `segment_vessels` on a folder of images/, labels/ and, if it has them, masks/ of the field."""

from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from retinagate.errors import UnusableImage, UsageError
from retinagate.evaluation.dataset import image_files
from retinagate.evaluation.workers import Workers
from retinagate.recognition.picture.images import Array, read_image
from retinagate.recognition.segmentation import segment_vessels


@dataclass(frozen=True)
class VesselScore:
    """Inside the field of view, but for the last."""

    accuracy: float
    true_positive_rate: float
    false_positive_rate: float
    f1: float
    whole_image_accuracy: float


def is_vessel_set(folder: Path) -> bool:
    return (folder / "images").is_dir() and (folder / "labels").is_dir()


def score_vessel_set(folder: Path, workers: Workers) -> dict[Path, VesselScore]:
    images = image_files(folder / "images")
    if not images:
        raise UsageError(f"{folder / 'images'} holds no images.")
    return dict(zip(images, workers.map("Segmenting", score_image, images), strict=True))


def mean_score(scores: list[VesselScore]) -> VesselScore:
    return VesselScore(*np.mean([astuple(score) for score in scores], axis=0).tolist())


def score_image(image: Path) -> VesselScore:
    """A refused picture counts as one in which no vessel was found."""
    frame = read_image(image)
    truth = _mask(image, "labels", frame.shape[:2])
    has_masks = (image.parents[1] / "masks").is_dir()
    field = _mask(image, "masks", truth.shape) if has_masks else np.ones_like(truth)
    try:
        found = segment_vessels(frame)
    except UnusableImage:
        found = np.zeros_like(truth)
    rejected, missed, false, true = np.bincount(2 * found[field] + truth[field], minlength=4).tolist()
    return VesselScore(
        accuracy=(true + rejected) / max(1, int(field.sum())),
        true_positive_rate=true / max(1, true + missed),
        false_positive_rate=false / max(1, false + rejected),
        f1=2 * true / max(1, 2 * true + false + missed),
        whole_image_accuracy=float(np.mean(found == truth)),
    )


def _mask(image: Path, kind: str, shape: tuple[int, ...]) -> Array:
    folder = image.parents[1] / kind
    path = next((path for path in sorted(folder.iterdir()) if path.stem == image.stem), None)
    if path is None:
        raise UsageError(f"{folder} has no file named {image.stem}.")
    with Image.open(path) as file:
        levels = np.asarray(file.convert("L"))
    if levels.shape != shape:
        raise UsageError(f"{path} is not the size of {image}.")
    return np.asarray(levels > levels.max() / 2)
