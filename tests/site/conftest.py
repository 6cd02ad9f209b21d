import pytest

from retinagate.site import administration
from retinagate.site.station import station as station_module
from tests.site.helpers import Member
from tests.storage.helpers import enrol


@pytest.fixture
def make(tmp_path, mosquitto):
    members = []

    def make(device_id):
        members.append(Member(tmp_path, device_id, mosquitto.port))
        return members[-1]

    yield make
    for member in members:
        member.stop()
        member.store.close()


@pytest.fixture
def station(make, subscriber):
    member = make("station")
    for name in ("Ann", "Bob"):
        enrol(member.store, name)
    administration.create(member.store)
    return member.start()


@pytest.fixture
def front(make, station):
    member = make("front").join(station).start()
    member.wait_to_admit("Ann", "Bob")
    return member


@pytest.fixture
def quick_adoption(monkeypatch):
    monkeypatch.setattr(station_module, "SHORTEST_WAIT", 0.1)
    monkeypatch.setattr(station_module, "LONGEST_WAIT", 0.5)
