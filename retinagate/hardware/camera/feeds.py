"""Pictures from a V4L2 device, a network stream or a recording, each as a generator."""

import logging
import os
import re
import time
from collections.abc import Generator, Iterable
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
from numpy.typing import NDArray

from retinagate.config.schema import CameraConfig
from retinagate.errors import RetinagateError, UnusableImage
from retinagate.recognition.picture.images import IMAGE_SUFFIXES, read_image

log = logging.getLogger(__name__)

Feed = Generator[NDArray[Any], None, None]

OPEN_TIMEOUT_MS = 8000
READ_TIMEOUT_MS = 4000
RAW_FORMATS = ("GREY", "Y16 ")  # OpenCV's conversion would triple the one and cut the other to 8 bits


class CameraMissing(RetinagateError):
    """The source cannot be opened or read."""


def read_device(config: CameraConfig) -> Feed:
    if not config.path.exists():
        raise CameraMissing("it is not plugged in, or has another name (see `retinagate camera list`)")
    if not os.access(config.path, os.R_OK | os.W_OK, effective_ids=True):
        raise CameraMissing("this user may not open it (it needs the group `video`)")
    with _capture(config.source, cv2.CAP_V4L2, [], "it is busy, or is no V4L2 camera") as capture:
        _choose_mode(capture, config)
        yield from _frames(capture)


def read_stream(config: CameraConfig) -> Feed:
    settings = [
        *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, OPEN_TIMEOUT_MS),
        *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, READ_TIMEOUT_MS),
        *(cv2.CAP_PROP_N_THREADS, 1),  # each further decoder thread holds a frame back
    ]
    failure = "it does not answer, refuses the password, has no stream at that path, or sends no video"
    with _capture(config.source, cv2.CAP_FFMPEG, settings, failure) as capture:
        is_file = capture.get(cv2.CAP_PROP_FRAME_COUNT) > 1  # a served clip would arrive all at once
        yield from _paced(_frames(capture), _rate(capture, config)) if is_file else _frames(capture)


def read_replay(config: CameraConfig) -> Feed:
    if not config.path.exists():
        raise CameraMissing("there is no such file or folder")
    if config.path.is_dir() or config.path.suffix.lower() in IMAGE_SUFFIXES:
        yield from _paced(_pictures(config.path), config.replay_fps)
        return
    with _capture(str(config.path), cv2.CAP_FFMPEG, [], "it is no video that can be read") as capture:
        yield from _paced(_frames(capture), _rate(capture, config))


@contextmanager
def _capture(source: str, backend: int, settings: list[int], failure: str) -> Generator[cv2.VideoCapture]:
    # Both libraries would print a stream's URL, password and all.
    os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    capture = cv2.VideoCapture(source, backend, settings)
    try:
        if not capture.isOpened():
            raise CameraMissing(failure)
        yield capture
    finally:
        capture.release()


def _choose_mode(capture: cv2.VideoCapture, config: CameraConfig) -> None:
    """Left alone, OpenCV picks 640 x 480 YUYV. A driver takes the nearest mode that it has."""
    capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*config.format))
    capture.set(cv2.CAP_PROP_FRAME_WIDTH, config.width)
    capture.set(cv2.CAP_PROP_FRAME_HEIGHT, config.height)
    chosen = (int(capture.get(cv2.CAP_PROP_FOURCC)) & 0xFFFFFFFF).to_bytes(4, "little").decode("latin-1")
    size = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
    if chosen in RAW_FORMATS:
        capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
    if (chosen, size) != (config.format, (config.width, config.height)):
        log.warning("The camera lacks the mode in the config, and gives %r at %d x %d", chosen, *size)


def _frames(capture: cv2.VideoCapture) -> Feed:
    while True:
        delivered, image = capture.read()
        if not delivered:
            return
        yield image[..., ::-1] if image.ndim == 3 else image


def _pictures(path: Path) -> Feed:
    files = [file for file in path.iterdir() if is_image_name(file.name)] if path.is_dir() else [path]
    if not files:
        raise CameraMissing("the folder holds no images")
    for file in sorted(files, key=_natural_order):
        try:
            yield read_image(file)
        except UnusableImage as error:
            log.warning("The replay skips %r: %s", file.name, error.reason)


def is_image_name(name: str) -> bool:
    return not name.startswith(".") and name.lower().endswith(tuple(IMAGE_SUFFIXES))


def _natural_order(file: Path) -> str:
    """frame2 comes before frame10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), file.name)


def _rate(capture: cv2.VideoCapture, config: CameraConfig) -> float:
    rate = capture.get(cv2.CAP_PROP_FPS)
    return rate if 0.5 < rate <= 1000 else config.replay_fps


def _paced(images: Iterable[NDArray[Any]], fps: float) -> Feed:
    due = time.monotonic()
    for image in images:
        time.sleep(max(0.0, due - time.monotonic()))
        due = max(due, time.monotonic() - 1 / fps) + 1 / fps
        yield image
