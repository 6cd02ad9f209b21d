import pytest

from retinagate.storage.store import Store
from tests.storage.helpers import KEY


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def store(state):
    with Store.create(state, KEY) as opened:
        yield opened
