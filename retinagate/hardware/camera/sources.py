"""From the config's `source` to a camera."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from retinagate.config.camera import CameraConfig, Mounting
from retinagate.hardware.camera.device import read_device
from retinagate.hardware.camera.feeds import Feed
from retinagate.hardware.camera.frame import Camera
from retinagate.hardware.camera.libcamera import read_libcamera
from retinagate.hardware.camera.live import LiveCamera
from retinagate.hardware.camera.mounting import MountedCamera
from retinagate.hardware.camera.replay import read_replay
from retinagate.hardware.camera.spool import SpoolCamera


def open_camera(config: CameraConfig) -> Camera:
    """The camera is not started yet."""
    camera: Camera
    if config.kind == "spool":
        camera = SpoolCamera(config.path)
    else:
        camera = LiveCamera(partial(_feed(config.kind), config), config.label, recorded=not config.is_live)
    return camera if config.mounting == Mounting() else MountedCamera(camera, config.mounting)


def _feed(kind: str) -> Callable[[CameraConfig], Feed]:
    if kind == "stream":
        from retinagate.hardware.camera.stream import read_stream  # no other source needs PyAV in memory

        return read_stream
    return {"device": read_device, "libcamera": read_libcamera, "replay": read_replay}[kind]


@contextmanager
def started_camera(config: CameraConfig) -> Iterator[Camera]:
    camera = open_camera(config)
    camera.start()
    try:
        yield camera
    finally:
        camera.stop()
