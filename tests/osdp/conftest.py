import pytest

from tests.osdp.peers import BuildingPanel, Cable, WallReader


@pytest.fixture
def panel(tmp_path):
    yield (peer := BuildingPanel(Cable(tmp_path, "panel")))
    peer.stop()
    peer.cable.close()


@pytest.fixture
def reader(tmp_path):
    yield (peer := WallReader(Cable(tmp_path, "card_reader")))
    peer.stop()
    peer.cable.close()
