"""From the config's `source` to a camera."""

from functools import partial

from retinagate.config import CameraConfig
from retinagate.devices.camera import Camera
from retinagate.devices.feeds import read_device, read_replay, read_stream
from retinagate.devices.live import LiveCamera
from retinagate.devices.spool import SpoolCamera


def open_camera(config: CameraConfig) -> Camera:
    """The camera is not started yet."""
    if config.kind == "spool":
        return SpoolCamera(config.path)
    feed = {"device": read_device, "stream": read_stream, "replay": read_replay}[config.kind]
    return LiveCamera(partial(feed, config), config.label, recorded=config.kind == "replay")
