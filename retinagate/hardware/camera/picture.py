"""A picture as a feed delivers it. Decoding is most of a camera's cost, so it waits until it is wanted."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import cv2
import numpy as np

from retinagate.errors import UnusableImage
from retinagate.recognition.picture.images import MAX_PIXELS, Array, thumbnail, to_eight_bits

GLANCE = (64, 48)  # cells; each averages enough pixels to lose the sensor's noise
PREVIEW = 4 * GLANCE[0]  # px along the long edge
CELL_CHANGE = 4  # in 255ths of white
CHANGED_CELLS = 0.01  # the share that makes another view; a clock in the corner stays below it
JPEG_SCALE = 8  # at this reduction a JPEG needs no inverse transform


class DamagedPicture(Exception):
    """A buffer that is empty or cannot be decoded. Healthy cameras send one now and then."""


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: Callable[[], Array]  # RGB or grey
    preview: Callable[[], Array]  # small and cheap, with the same brightness from one picture to the next
    length: int | None = None  # bytes of a picture that was compressed by itself

    @classmethod
    def of_pixels(cls, image: Array) -> "Picture":
        return cls(lambda: image, partial(thumbnail, image, PREVIEW))

    @classmethod
    def of_jpeg(cls, data: bytes) -> "Picture":
        return cls(partial(_decode, data, cv2.IMREAD_COLOR_RGB), partial(_preview, data), len(data))

    @cached_property
    def glance(self) -> Array:
        preview = self.preview()
        green = np.ascontiguousarray(preview[..., 1] if preview.ndim == 3 else preview)
        return cv2.resize(to_eight_bits(green), GLANCE, interpolation=cv2.INTER_AREA)

    def shows_retina(self) -> bool:
        """Whether recognition could use it. This takes as long as an extraction."""
        from retinagate.recognition.extraction import extract

        try:
            extract(self.pixels())
        except (UnusableImage, DamagedPicture):
            return False
        return True


def look_alike(glance: Array, other: Array) -> bool:
    return bool(np.count_nonzero(cv2.absdiff(glance, other) > CELL_CHANGE) <= CHANGED_CELLS * glance.size)


def _preview(data: bytes) -> Array:
    preview = _decode(data, cv2.IMREAD_REDUCED_GRAYSCALE_8)
    if preview.size * JPEG_SCALE**2 > MAX_PIXELS:
        raise DamagedPicture
    return preview


def _decode(data: bytes, flags: int) -> Array:
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags | cv2.IMREAD_IGNORE_ORIENTATION)
    except cv2.error:
        image = None
    if image is None:
        raise DamagedPicture
    return image
