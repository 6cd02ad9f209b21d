import os
import signal
from pathlib import Path

import gpiod
import pytest

from tests.hardware.fake_gpio import sitecustomize as fake
from tests.hardware.wiring import Wiring
from tests.support.box import Box
from tests.support.broker import MOSQUITTO, Mosquitto, Subscriber

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SLOW_FIXTURES = {"make_box", "mosquitto", "data", "served", "browser"}
LONGEST = ("tests/site/", "tests/faults/", "tests/daemon/")


def pytest_configure():
    # The tests run side by side, so the numerical libraries' own threads would only spin.
    os.environ.update(
        dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
    )
    # A shell starts a background job with SIGINT ignored, and each command under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES & set(item.fixturenames):
            item.add_marker("slow")
        # The tests of a module that use its costly fixtures go to one worker, which makes them once.
        if any(each[-1].scope == "module" for each in item._fixtureinfo.name2fixturedefs.values()):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
    items.sort(key=lambda item: not item.nodeid.startswith(LONGEST))  # so that none runs alone at the end


def _forbid_skip(report):
    """Where everything should be at hand, as in CI, a skipped test is a failed one."""
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("RETINAGATE_NO_SKIPS") == "1":
        report.outcome = "failed"
        report.longrepr = f"RETINAGATE_NO_SKIPS is set, yet: {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _forbid_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _forbid_skip((yield))


@pytest.fixture(scope="session")
def data():
    """The folder of real fundus photographs."""
    if not DATA.is_dir():
        pytest.skip("needs the real images in ../shared/data")
    return DATA


@pytest.fixture
def mosquitto(tmp_path):
    if not MOSQUITTO:
        pytest.skip("needs Mosquitto (apt install mosquitto)")
    broker = Mosquitto(tmp_path / "broker").start()
    yield broker
    broker.stop()


@pytest.fixture
def subscriber(mosquitto):
    client = Subscriber(mosquitto.port)
    yield client
    client.close()


@pytest.fixture
def make_box(tmp_path):
    """Makes initialised boxes, each in a folder named for its `device_id`; none runs until `start`."""
    boxes = []

    def make(device_id="front-door", **options):
        boxes.append(Box(tmp_path / device_id, device_id=device_id, **options))
        return boxes[-1]

    yield make
    for each in boxes:
        each.kill()
        if each.process:
            print(f"--- log of {each.device_id}\n{each.daemon_log()[-6000:]}")  # shown when a test fails


@pytest.fixture
def wiring(tmp_path, monkeypatch):
    wiring = Wiring(tmp_path / "gpiochip0")
    monkeypatch.setattr(gpiod, "Chip", fake.Chip)
    monkeypatch.setenv("PYTHONPATH", wiring.env["PYTHONPATH"])
    return wiring


@pytest.fixture
def box(make_box):
    """A box with a spool and no broker."""
    return make_box()


@pytest.fixture
def door(make_box, mosquitto, subscriber):
    """A running daemon with a spool, on line at the broker to which `subscriber` listens."""
    return make_box(broker=mosquitto).start().wait_online()
