import pytest

from tests.hardware.stream import StreamCamera
from tests.hardware.wiring import Wiring


@pytest.fixture
def wiring(tmp_path):
    return Wiring(tmp_path / "chip")


@pytest.fixture
def stream():
    camera = StreamCamera()
    yield camera
    camera.unplug()
