import time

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
