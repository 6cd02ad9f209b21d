"""The pixels of a DICOM photograph. The fields about the patient are skipped."""

import io
import logging
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from retinagate.errors import UnusableImage

PIXEL_FIELDS = [
    *("Rows", "Columns", "NumberOfFrames", "SamplesPerPixel", "PhotometricInterpretation"),
    *("PlanarConfiguration", "BitsAllocated", "BitsStored", "PixelRepresentation", "PixelData"),
]
DEFLATED = b"1.2.840.10008.1.2.1.99"  # pydicom would inflate the whole file before its size is known
_SAVE_OTHERWISE = "Set the camera to save uncompressed, baseline JPEG or JPEG 2000 DICOM."


def is_dicom(data: bytes) -> bool:
    return data[128:132] == b"DICM"


def decode_dicom(data: bytes, check_size: Callable[[int, int], None]) -> NDArray[Any]:
    """The first frame, in RGB or grey. `check_size` gets the width and height before any decoding."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _pixels(data, check_size)
    except UnusableImage:
        raise
    except ModuleNotFoundError:
        reason = "Reading DICOM needs the extra `dicom`: run pip install '.[dicom]' in retinagate's checkout."
    except Exception:  # pydicom raises many kinds, and their text may quote the file
        reason = "The DICOM file is damaged, cut short, or holds no photograph. Take the picture again."
    raise UnusableImage(reason)  # out here, it has no link to the first error


def _pixels(data: bytes, check_size: Callable[[int, int], None]) -> NDArray[Any]:
    from pydicom import dcmread
    from pydicom.pixels.decoders.base import get_decoder
    from pydicom.pixels.utils import pixel_array

    logging.getLogger("pydicom").setLevel(logging.CRITICAL + 1)  # its messages quote the file
    if DEFLATED in data:
        raise UnusableImage(f"The DICOM file is deflated. {_SAVE_OTHERWISE}")
    photograph = dcmread(io.BytesIO(data), specific_tags=[*PIXEL_FIELDS])
    check_size(int(photograph.Columns), int(photograph.Rows))
    syntax = photograph.file_meta.TransferSyntaxUID
    if not get_decoder(syntax).is_available:  # it raises for all but the standard's own names
        raise UnusableImage(f"The DICOM file's compression cannot be read: {syntax.name}. {_SAVE_OTHERWISE}")
    if photograph.PhotometricInterpretation == "PALETTE COLOR":
        raise UnusableImage("The DICOM file has a colour palette. Set the camera to save RGB or grey.")
    pixels: NDArray[Any] = pixel_array(photograph, index=0)
    if photograph.PhotometricInterpretation == "MONOCHROME1":  # white is 0
        pixels = (1 << photograph.BitsStored) - 1 - pixels
    return np.asarray(pixels, pixels.dtype.newbyteorder("="))
