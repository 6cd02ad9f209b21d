"""What the live sources share. Each is a generator of pictures, which ends or raises when it fails."""

import os
import time
from collections.abc import Generator, Iterable
from contextlib import contextmanager
from typing import TypeVar

import cv2

from retinagate.errors import RetinagateError
from retinagate.hardware.camera.picture import Picture
from retinagate.recognition.picture.images import IMAGE_SUFFIXES, Array

Feed = Generator[Picture | Array | None, None, None]  # None: data came, but held no picture
Item = TypeVar("Item")

FIRST_PICTURE = 15.0  # s from opening; a stream can start only at a key frame
READ_TIMEOUT = 4.0  # s before a source that has fallen silent is opened again
DRIVER_BUFFERS = 8  # an unplugged camera may cycle through its old buffers


class CameraMissing(RetinagateError):
    """The source cannot be opened or read."""


@contextmanager
def opened_capture(source: str, backend: int, failure: str) -> Generator[cv2.VideoCapture]:
    # Both libraries would print their own complaint at each try.
    os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    capture = cv2.VideoCapture(source, backend)
    try:
        if not capture.isOpened():
            raise CameraMissing(failure)
        yield capture
    finally:
        capture.release()


def is_image_name(name: str) -> bool:
    return not name.startswith(".") and name.lower().endswith(tuple(IMAGE_SUFFIXES))


def usable_rate(stated: float, fallback: float) -> float:
    return stated if 0.5 < stated <= 1000 else fallback


def paced(items: Iterable[Item], fps: float) -> Generator[Item, None, None]:
    due = time.monotonic()
    for item in items:
        time.sleep(max(0.0, due - time.monotonic()))
        due = max(due, time.monotonic() - 1 / fps) + 1 / fps
        yield item
