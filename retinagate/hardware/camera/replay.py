"""Pictures from a recording: a video, or a folder of frames."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

import cv2

from retinagate.config.camera import CameraConfig
from retinagate.errors import UnusableImage
from retinagate.hardware.camera.feeds import (
    CameraMissing,
    Feed,
    is_image_name,
    opened_capture,
    paced,
    usable_rate,
)
from retinagate.recognition.picture.images import IMAGE_SUFFIXES, Array, read_image

log = logging.getLogger(__name__)


def read_replay(config: CameraConfig) -> Feed:
    if not config.path.exists():
        raise CameraMissing("there is no such file or folder")
    if config.path.is_dir() or config.path.suffix.lower() in IMAGE_SUFFIXES:
        yield from paced(_pictures(config.path), config.replay_fps)
        return
    with opened_capture(str(config.path), cv2.CAP_FFMPEG, "it is no video that can be read") as capture:
        yield from paced(_frames(capture), usable_rate(capture.get(cv2.CAP_PROP_FPS), config.replay_fps))


def _frames(capture: cv2.VideoCapture) -> Iterator[Array]:
    while True:
        delivered, image = capture.read()
        if not delivered:
            return
        yield image[..., ::-1] if image.ndim == 3 else image


def _pictures(path: Path) -> Iterator[Array]:
    files = [file for file in path.iterdir() if is_image_name(file.name)] if path.is_dir() else [path]
    if not files:
        raise CameraMissing("the folder holds no images")
    for file in sorted(files, key=_natural_order):
        try:
            yield read_image(file)
        except UnusableImage as error:
            log.warning("The replay skips %r: %s", file.name, error.reason)


def _natural_order(file: Path) -> str:
    """frame2 comes before frame10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), file.name)
