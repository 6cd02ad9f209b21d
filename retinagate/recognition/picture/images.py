"""Files and arrays to frames: RGB or grey arrays of 8 or 16 bits."""

import io
import os
import warnings
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from retinagate.errors import UnusableImage
from retinagate.recognition.picture.dicom import decode_dicom, is_dicom

Array = NDArray[Any]
ImageSource = str | os.PathLike[str] | Array

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".pnm", ".pgm", ".ppm", ".dcm", ".dicom"}
)
MAX_PIXELS = 50_000_000
MAX_IMAGE_BYTES = 200_000_000  # an uncompressed 16-bit colour TIFF of 25 megapixels takes 150 MB
MIN_SIDE = 200  # px; below it, the small vessels are gone

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "PPM")
_UNREADABLE = (
    "The file is empty, cut short, or not a JPEG, PNG, TIFF, BMP, PNM or DICOM image. Take the picture again."
)


def as_frame(image: ImageSource) -> Array:
    """The pixels of a path or an array, checked against the limits."""
    if isinstance(image, str | os.PathLike):
        return read_image(image)
    if not isinstance(image, np.ndarray):
        raise TypeError(f"Expected a path or a NumPy array, not {type(image).__name__}.")
    if image.ndim == 3 and image.shape[2] in (1, 4):
        image = image[..., 0] if image.shape[2] == 1 else image[..., :3]
    if image.ndim < 2 or image.shape[2:] not in ((), (3,)) or image.dtype.kind not in "uif":
        raise UnusableImage(f"Expected an RGB or grey array, not {image.dtype} of shape {image.shape}.")
    _check_size(image.shape[1], image.shape[0])
    if image.dtype in (np.uint8, np.uint16):
        return image
    if not np.isfinite(image).all():
        raise UnusableImage("The array holds values that are not finite numbers.")
    white = 1 if image.max() <= 1 else max(255, image.max())
    return np.asarray(image.clip(0) * (65535 / white), np.uint16)


def read_image(path: str | os.PathLike[str]) -> Array:
    try:
        with Path(path).open("rb") as file:
            return read_open_image(file)
    except OSError as error:
        raise UnusableImage(f"Cannot read {os.fspath(path)!r}: {error.strerror}.") from error


def read_open_image(file: BinaryIO) -> Array:
    _check_bytes(os.fstat(file.fileno()).st_size)
    return decode_image(file.read(MAX_IMAGE_BYTES + 1))


def decode_image(data: bytes) -> Array:
    """Pillow reads the size from the header; OpenCV, which keeps 16-bit colour, decodes and applies EXIF."""
    _check_bytes(len(data))
    if is_dicom(data):
        return as_frame(decode_dicom(data, _check_size))
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(data), formats=_FORMATS) as header,
        ):
            _check_size(*header.size)
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    except Image.DecompressionBombError as error:
        raise _too_many_pixels("far more") from error
    except (OSError, ValueError, SyntaxError, cv2.error) as error:
        raise UnusableImage(_UNREADABLE) from error
    if pixels is None:
        raise UnusableImage(_UNREADABLE)
    return as_frame(pixels[..., 2::-1] if pixels.ndim == 3 else pixels)


def thumbnail(frame: Array, side: int) -> Array:
    """Every n-th pixel, about `side` along the long edge: its cost does not grow with the frame."""
    step = thumbnail_step(frame, side)
    return frame[step // 2 :: step, step // 2 :: step]


def thumbnail_step(frame: Array, side: int) -> int:
    """Never so long that it steps over a narrow frame."""
    return max(1, min(round(max(frame.shape[:2]) / side), min(frame.shape[:2]) // 8))


def white_level(frame: Array) -> int:
    """The value of full white. A 16-bit frame may hold 10, 12 or 14-bit data."""
    if frame.dtype == np.uint8:
        return 255
    return (1 << max(8, int(thumbnail(frame, 128).max()).bit_length())) - 1


def to_eight_bits(frame: Array) -> Array:
    return frame if frame.dtype == np.uint8 else cv2.convertScaleAbs(frame, alpha=255 / white_level(frame))


def _check_bytes(size: int) -> None:
    if size > MAX_IMAGE_BYTES:
        raise UnusableImage(
            f"The file is larger than {MAX_IMAGE_BYTES // 10**6} MB. Save the picture smaller.", "too_large"
        )


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise _too_many_pixels(f"{width} x {height}")
    if min(width, height) < MIN_SIDE:
        raise UnusableImage(
            f"The picture is {width} x {height} pixels; each side needs {MIN_SIDE}. "
            "Set the camera to a higher resolution.",
            "too_small",
        )


def _too_many_pixels(size: str) -> UnusableImage:
    return UnusableImage(
        f"The limit is {MAX_PIXELS // 10**6} megapixels and the picture has {size}. "
        "Set the camera to a lower resolution.",
        "too_large",
    )
