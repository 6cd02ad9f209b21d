"""Steps 1 to 4: from a picture to its vessel tree and its template."""

from dataclasses import dataclass

import cv2
import numpy as np

from retinagate.errors import UnusableImage
from retinagate.recognition.picture.field_of_view import NO_RETINA, View, find_view
from retinagate.recognition.picture.images import Array, ImageSource, as_frame
from retinagate.recognition.picture.presence import shows_eye
from retinagate.recognition.quality import Quality, measure_quality, require_vessels
from retinagate.recognition.template import Template
from retinagate.recognition.vessels.bias import correct_bias
from retinagate.recognition.vessels.contrast import Contrast, measure_contrast
from retinagate.recognition.vessels.vessel_map import VesselMap, draw_map
from retinagate.recognition.vessels.vessel_tree import find_tree
from retinagate.recognition.vessels.vesselness import measure_vesselness

DOOR_SIZE = 384  # px across the field
FINE_SIZE = 1200


@dataclass(frozen=True)
class Steps:
    view: View
    corrected: Array
    contrast: Contrast
    vesselness: Array
    tree: Array


@dataclass(frozen=True)
class Assessment:
    focus: float | None  # per cent of the field that lies on clear vessels
    exposure: float | None  # mean green, 0 to 1
    refusal: UnusableImage | None


def extract(image: ImageSource) -> Template:
    """The template of a path, or of an RGB or grey array. Raises UnusableImage."""
    steps = trace_vessels(as_frame(image), DOOR_SIZE)
    vessels, quality = _map_and_quality(steps)
    require_vessels(quality)
    return Template.of(vessels, quality.clarity, steps.view.placement)


def segment_vessels(image: ImageSource) -> Array:
    """True on the vessels, at the image's height and width. Raises UnusableImage where no retina shows."""
    frame = as_frame(image)
    if (refusal := assess(frame).refusal) and refusal.code == "no_retina":
        raise refusal
    steps = trace_vessels(frame, FINE_SIZE)
    return cv2.warpAffine(steps.tree.view(np.uint8) * 255, steps.view.to_frame, frame.shape[1::-1]) > 127


def assess(frame: Array) -> Assessment:
    """What `extract` would make of a frame, for aiming a camera."""
    focus = exposure = None
    try:
        _, quality = _map_and_quality(trace_vessels(as_frame(frame), DOOR_SIZE))
        focus, exposure = 100 * quality.clarity, quality.exposure
        require_vessels(quality)
    except UnusableImage as refusal:
        return Assessment(focus, exposure, refusal)
    return Assessment(focus, exposure, None)


def trace_vessels(frame: Array, size: int) -> Steps:
    if not shows_eye(frame):
        raise UnusableImage(NO_RETINA, "no_retina")
    view = find_view(frame, size)
    corrected = correct_bias(view)
    contrast = measure_contrast(corrected, view.field)
    vesselness = measure_vesselness(contrast.darkness)
    return Steps(view, corrected, contrast, vesselness, find_tree(contrast, vesselness, view.field))


def _map_and_quality(steps: Steps) -> tuple[VesselMap, Quality]:
    vessels = draw_map(steps.vesselness, steps.tree, steps.view.field)
    return vessels, measure_quality(steps.view, steps.corrected, steps.contrast.darkness, vessels)
