import pytest

from retinagate.config.camera import CameraConfig
from retinagate.hardware.camera.live import LiveCamera
from retinagate.hardware.camera.sources import open_camera


@pytest.fixture
def start():
    """Starts a camera on a config's `source` and keys, or on a function that gives a feed."""
    cameras = []

    def start(source, **keys):
        is_feed = callable(source)
        cameras.append(
            LiveCamera(source, "test") if is_feed else open_camera(CameraConfig(source=source, **keys))
        )
        cameras[-1].start()
        return cameras[-1]

    yield start
    for camera in cameras:
        camera.stop()
