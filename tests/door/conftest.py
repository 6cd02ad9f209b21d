import pytest

from tests.support.simulated_door import retina, simulated_door


@pytest.fixture
def empty_door(tmp_path):
    with simulated_door(tmp_path / "door") as door:
        yield door


@pytest.fixture
def ada(empty_door):
    """A door at whose camera the first sample eye was enrolled."""
    empty_door.enrol("Ada", retina(0))
    return empty_door
