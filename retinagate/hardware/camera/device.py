"""Pictures from a V4L2 device."""

import logging
import os

import cv2

from retinagate.config.camera import CameraConfig
from retinagate.hardware.camera.feeds import DRIVER_BUFFERS, CameraMissing, Feed, opened_capture
from retinagate.hardware.camera.picture import Picture
from retinagate.hardware.camera.v4l2_controls import set_controls

log = logging.getLogger(__name__)

JPEG_FORMATS = ("MJPG", "JPEG")
RAW_FORMATS = ("GREY", "Y16 ")  # OpenCV's conversion would triple the one and cut the other to 8 bits


def read_device(config: CameraConfig) -> Feed:
    if not config.path.exists():
        raise CameraMissing("it is not plugged in, or has another name (see `retinagate camera list`)")
    if not os.access(config.path, os.R_OK | os.W_OK, effective_ids=True):
        raise CameraMissing("this user may not open it (it needs the group `video`)")
    with opened_capture(config.source, cv2.CAP_V4L2, "it is busy, or is no V4L2 camera") as capture:
        is_jpeg = _choose_mode(capture, config) in JPEG_FORMATS
        if config.controls:
            _read(capture, is_jpeg)  # some cameras reset their controls when they start to stream
            set_controls(config.path, config.controls)
        failures, has_delivered = 0, False
        while failures <= DRIVER_BUFFERS:  # an empty buffer looks like an unplugged camera, but passes
            picture = _read(capture, is_jpeg)
            failures, has_delivered = (0, True) if picture else (failures + 1, has_delivered)
            yield picture
        if not has_delivered:
            raise CameraMissing('it gives no picture. A Raspberry Pi CSI camera needs source = "libcamera:0"')


def _choose_mode(capture: cv2.VideoCapture, config: CameraConfig) -> str:
    """Left alone, OpenCV picks 640 x 480 YUYV. A driver takes the nearest mode that it has."""
    capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*config.format))
    capture.set(cv2.CAP_PROP_FRAME_WIDTH, config.width)
    capture.set(cv2.CAP_PROP_FRAME_HEIGHT, config.height)
    chosen = (int(capture.get(cv2.CAP_PROP_FOURCC)) & 0xFFFFFFFF).to_bytes(4, "little").decode("latin-1")
    size = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
    if chosen in (*RAW_FORMATS, *JPEG_FORMATS):
        capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
    if (chosen, size) != (config.format, (config.width, config.height)):
        log.warning("The camera lacks the mode in the config, and gives %r at %d x %d", chosen, *size)
    return chosen


def _read(capture: cv2.VideoCapture, is_jpeg: bool) -> Picture | None:
    try:
        delivered, buffer = capture.read()
    except cv2.error:
        return None
    if not delivered or buffer is None:
        return None
    if is_jpeg:
        return Picture.of_jpeg(buffer.tobytes())
    return Picture.of_pixels(buffer[..., ::-1] if buffer.ndim == 3 else buffer)
