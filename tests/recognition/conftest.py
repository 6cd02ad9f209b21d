import pytest

import retinagate
from tests.support import eyes


@pytest.fixture(scope="session")
def templates():
    """One to each of the eight sample eyes."""
    return [retinagate.extract(eyes.capture(eye, seed=eye)) for eye in range(8)]
