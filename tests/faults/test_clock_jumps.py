import shutil
import subprocess
import time
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest

from tests.hardware.wiring import RELAY
from tests.mqtt.remote import request, send
from tests.support.waiting import wait_until

YEAR = 365 * 86400
either_way = pytest.mark.parametrize("jump", [-YEAR, YEAR])


class ShiftedClock:
    def __init__(self, folder):
        self._file = folder / "shift"
        self.env = {"LD_PRELOAD": str(folder / "clock.so"), "CLOCK_SHIFT": str(self._file)}
        source = Path(__file__).with_name("shifted_clock.c")
        subprocess.run(["cc", "-shared", "-fPIC", "-o", self.env["LD_PRELOAD"], source], check=True)
        self._file.touch()

    def shift(self, box, seconds):
        self._file.with_suffix(".next").write_text(str(seconds))
        self._file.with_suffix(".next").replace(self._file)
        assert datetime.fromisoformat(box.status()["time"]).timestamp() == pytest.approx(
            time.time() + seconds, abs=600
        )


@pytest.fixture
def clock(tmp_path):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    return ShiftedClock(tmp_path)


@either_way
def test_a_pulse_keeps_its_length(make_box, wiring, clock, jump):
    box = make_box(settings=wiring.settings("pulse_seconds = 2")).start(env=wiring.env | clock.env)
    started = time.monotonic()
    box.call("door.open_once")
    clock.shift(box, jump)
    wait_until(lambda: wiring.history(RELAY) == "101")
    assert time.monotonic() - started >= 2


@either_way
def test_a_lockout_keeps_its_length(box, clock, jump):
    box.start(env=clock.env).enroll("ada", 0)
    for _ in range(5):
        box.present(1)
    before = box.status()["wait_seconds"]
    clock.shift(box, jump)
    assert box.present(0)["reason"] == "locked_out"
    wait_until(lambda: 0 < box.status()["wait_seconds"] < before)


def test_a_jump_back_revives_neither_a_person_nor_a_request(make_box, mosquitto, subscriber, clock):
    settings = '[clock]\nbattery_backed = true\nsynchronized_file = "never"'
    box = make_box(broker=mosquitto, mqtt='requests = ["open"]', settings=settings)
    box.start(env=clock.env).wait_online()
    box.enroll("ada", 0, "--until", date.today() + timedelta(days=30))
    box.enroll("bob", 1)
    assert box.present(0)["outcome"] == "granted"
    used = request()
    assert send(subscriber, "open", used)["ok"]
    clock.shift(box, YEAR)
    assert box.present(0)["reason"] == "expired"
    assert send(subscriber, "open", request())["error"] == "stale"
    clock.shift(box, 0)
    assert not send(subscriber, "open", used)["ok"]
    assert box.present(0)["reason"] == "clock_untrusted"
    assert box.present(1)["outcome"] == "granted"
