"""Steps 2b and 3a together: every dark line in a picture, vessel or not."""

from dataclasses import dataclass

from retinagate.recognition.picture.filters import shrink, shrink_mask
from retinagate.recognition.picture.images import Array
from retinagate.recognition.vessels.contrast import Contrast, measure_contrast
from retinagate.recognition.vessels.vesselness import measure_vesselness


@dataclass(frozen=True)
class Lines:
    field: Array
    contrast: Contrast
    vesselness: Array


def find_lines(corrected: Array, field: Array, side: int) -> Lines:
    """The planes have `side` pixels a side, which is at most the picture's."""
    field = shrink_mask(field, side)
    contrast = measure_contrast(shrink(corrected, side), field)
    return Lines(field, contrast, measure_vesselness(contrast.darkness))
