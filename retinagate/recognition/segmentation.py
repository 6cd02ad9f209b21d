"""Steps 1 to 4 at a high resolution, for people who want the vessels themselves."""

from dataclasses import dataclass

import cv2
import numpy as np

from retinagate.errors import UnusableImage
from retinagate.recognition.extraction import trace_vessels
from retinagate.recognition.model import shipped_model
from retinagate.recognition.picture.field_of_view import NO_RETINA, View, find_field_of_view, take_view
from retinagate.recognition.picture.images import Array, ImageSource, as_frame
from retinagate.recognition.vessels.bias import correct_bias
from retinagate.recognition.vessels.lines import Lines, find_lines
from retinagate.recognition.vessels.vessel_map import SIDE
from retinagate.recognition.vessels.vessel_network import Subject
from retinagate.recognition.vessels.vessel_tree import find_tree

SIZE = 1200  # px across the aperture
NETWORK_SIDES = SIDE, 288, 480  # the door's for the trunks, and closer looks for the thin vessels


@dataclass(frozen=True)
class Segmentation:
    view: View
    corrected: Array
    lines: Lines
    prior: Array
    tree: Array

    def mask(self, frame_shape: tuple[int, ...]) -> Array:
        return cv2.warpAffine(self.tree.view(np.uint8) * 255, self.view.to_frame, frame_shape[1::-1]) > 127


def segment_vessels(image: ImageSource) -> Array:
    """True on the vessels, at the image's height and width. Raises UnusableImage where no retina shows."""
    frame = as_frame(image)
    return segment(frame).mask(frame.shape)


def segment(frame: Array) -> Segmentation:
    looks = [trace_vessels(frame, shipped_model().networks.vessels, side) for side in NETWORK_SIDES]
    if looks[0].quality.subject is Subject.OTHER:
        raise UnusableImage(NO_RETINA, "no_retina")
    view = take_view(frame, find_field_of_view(frame), SIZE)
    corrected = correct_bias(view)
    lines = find_lines(corrected, view.field, SIZE)
    prior = np.mean(
        [cv2.resize(look.vessels.prior, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC) for look in looks], 0
    )
    return Segmentation(view, corrected, lines, prior, find_tree(lines, prior))
