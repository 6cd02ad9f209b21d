"""From the config's `source` to a camera."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from retinagate.config.schema import CameraConfig
from retinagate.hardware.camera.feeds import read_device, read_replay, read_stream
from retinagate.hardware.camera.frame import Camera
from retinagate.hardware.camera.live import LiveCamera
from retinagate.hardware.camera.spool import SpoolCamera


def open_camera(config: CameraConfig) -> Camera:
    """The camera is not started yet."""
    if config.kind == "spool":
        return SpoolCamera(config.path)
    feed = {"device": read_device, "stream": read_stream, "replay": read_replay}[config.kind]
    return LiveCamera(partial(feed, config), config.label, recorded=config.kind == "replay")


@contextmanager
def started_camera(config: CameraConfig) -> Iterator[Camera]:
    camera = open_camera(config)
    camera.start()
    try:
        yield camera
    finally:
        camera.stop()
