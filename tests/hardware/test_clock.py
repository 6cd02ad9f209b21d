import os
import time
from datetime import UTC, datetime, timedelta

import pytest

from retinagate.config.schema import ClockConfig
from retinagate.hardware import clock


def test_one_synchronisation_counts_from_then_on(tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "_kernel_is_synchronized", lambda: False)
    marker = tmp_path / "synchronized"
    signals = clock.ClockSignals(ClockConfig(synchronized_file=marker))
    assert not signals.synchronized()
    marker.touch()
    assert signals.synchronized()
    marker.unlink()
    assert signals.synchronized()


@pytest.mark.parametrize(
    ("set_the_system", "behind", "stated", "backed"),
    [
        (1, 0, None, True),
        (1, 10**9, None, False),
        (0, 0, None, False),
        (1, 0, False, False),
        (0, 0, True, True),
    ],
)
def test_a_hardware_clock_counts_if_it_kept_the_time(
    tmp_path, monkeypatch, set_the_system, behind, stated, backed
):
    monkeypatch.setattr(clock, "HARDWARE_CLOCK", tmp_path)
    (tmp_path / "hctosys").write_text(f"{set_the_system}\n")
    (tmp_path / "since_epoch").write_text(f"{int(time.time()) - behind}\n")
    assert clock.ClockSignals(ClockConfig(battery_backed=stated)).battery_backed() is backed


def test_no_hardware_clock_is_no_battery(tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "HARDWARE_CLOCK", tmp_path / "absent")
    assert not clock.ClockSignals(ClockConfig()).battery_backed()


def test_a_battery_clock_may_drift_while_the_box_is_offline(tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "HARDWARE_CLOCK", tmp_path)
    (tmp_path / "hctosys").write_text("1\n")
    (tmp_path / "since_epoch").write_text(f"{int(time.time()) - 600}\n")
    for days_up, backed in ((0, False), (180, True)):
        monkeypatch.setattr(time, "clock_gettime", lambda _, days=days_up: days * 86_400)
        assert clock.ClockSignals(ClockConfig()).battery_backed() is backed


def test_a_clock_that_was_set_back_is_distrusted_until_it_is_synchronised_again(tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "_kernel_is_synchronized", lambda: False)
    marker, tomorrow = tmp_path / "synchronized", datetime.now(UTC) + timedelta(days=1)
    config = ClockConfig(synchronized_file=marker, battery_backed=False)
    signals = clock.ClockSignals(config)
    with monkeypatch.context() as before:
        before.setattr(time, "time", lambda real=time.time: real() + 86_400)
        marker.touch()
        os.utime(marker, (1, 1))
        assert signals.now(None).trusted
    restarted = clock.ClockSignals(config)
    assert not signals.now(tomorrow).trusted and not restarted.now(tomorrow).trusted
    assert restarted.now(tomorrow - timedelta(days=2)).trusted
    marker.touch()
    assert signals.now(tomorrow).trusted
