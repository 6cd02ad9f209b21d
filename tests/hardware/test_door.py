import inspect
import os
import signal
import subprocess
import sys
from pathlib import Path

import gpiod
import pytest

from retinagate.config.loading import parse_config
from retinagate.hardware.gpio import chip
from retinagate.hardware.gpio.contact import ContactWatch
from retinagate.hardware.gpio.lines import DoorLines
from retinagate.hardware.gpio.signals import PATTERNS, active_outputs
from tests.hardware.fake_gpio import sitecustomize as fake
from tests.hardware.wiring import AMBER, BUZZER, CONTACT, EXIT_BUTTON, GREEN, RED, RELAY
from tests.support.waiting import wait_until

BOX = 'device_id = "d"\n[camera]\nsource = "/dev/null"\n'


@pytest.fixture
def start_door(wiring):
    doors = []

    def start(settings="", on_event=lambda event: None):
        doors.append(DoorLines(parse_config(BOX + wiring.settings(settings), wiring.folder).door, on_event))
        doors[-1].start()
        return doors[-1]

    yield start
    for door in doors:
        door.stop()


@pytest.mark.parametrize(("copy", "real"), [(fake.Chip, gpiod.Chip), (fake.LineRequest, gpiod.LineRequest)])
def test_the_fake_has_the_real_signatures(copy, real):
    def shape(method):
        return [
            (each.name, each.kind, each.default) for each in inspect.signature(method).parameters.values()
        ]

    for name, method in inspect.getmembers(copy, inspect.isfunction):
        if (copy, name) != (fake.LineRequest, "__init__"):  # only the library makes one
            assert shape(method) == shape(getattr(real, name)), name


def test_the_real_library_refuses_a_missing_chip_in_words(tmp_path):
    with pytest.raises(chip.GpioFault, match=r"line 4 .*No such file"):
        chip.claim(str(tmp_path / "gpiochip9"), {4: chip.output("low")})


def test_a_chip_is_found_by_its_label(wiring, monkeypatch):
    monkeypatch.setattr(chip, "DEVICES", wiring.folder.parent)
    assert Path(chip.find_chip("test-chip")) == wiring.folder
    with pytest.raises(chip.GpioFault, match="Found: test-chip"):
        chip.find_chip("other")


def test_starting_and_stopping_never_touch_the_lock(wiring, start_door):
    start_door().stop()
    start_door().stop()
    assert wiring.history(RELAY) == "1"


def test_a_pulse_ends_by_itself(wiring, start_door):
    start_door("pulse_seconds = 1").pulse()
    wait_until(lambda: wiring.history(RELAY) == "101")


@pytest.mark.parametrize("end", [DoorLines.lock, DoorLines.stop])
def test_a_pulse_can_be_cut_short(wiring, start_door, end):
    door = start_door("pulse_seconds = 30")
    door.pulse()
    assert wiring.unlocked
    end(door)
    assert not wiring.unlocked


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM])
def test_the_relay_is_released_when_its_keeper_fails(wiring, start_door, how):
    door = start_door("pulse_seconds = 30")
    door.pulse()
    os.kill(wiring.owner(RELAY), how)
    wait_until(lambda: not door.alive)
    assert not wiring.unlocked
    with pytest.raises(chip.GpioFault):
        door.pulse()


def test_a_line_in_use_is_a_clear_fault(start_door):
    start_door()
    with pytest.raises(chip.GpioFault, match="busy"):
        start_door()


def test_the_last_word_releases_what_everyone_left_active(wiring, tmp_path):
    wiring.set(RELAY, 0)
    wiring.set(BUZZER, 1)
    (tmp_path / "c.toml").write_text(BOX + wiring.settings())
    environment = os.environ | {"RETINAGATE_CONFIG": str(tmp_path / "c.toml")}
    subprocess.run([sys.executable, "-m", "retinagate.hardware.gpio.release"], env=environment, check=True)
    assert not wiring.unlocked
    assert not wiring.high(BUZZER)


def test_the_contact_and_the_exit_button_raise_events(wiring, start_door):
    events = []
    door = start_door("held_open_seconds = 1\nexit_seconds = 120", events.append)
    wait_until(lambda: door.state == "closed")
    for line, level, last in [
        (CONTACT, 1, "held_open"),
        (CONTACT, 0, "closed"),
        (EXIT_BUTTON, 0, "exit_button"),
        (CONTACT, 1, "held_open"),
    ]:
        wiring.set(line, level)
        wait_until(lambda last=last: events[-1:] == [last])
    assert events == ["opened", "forced_open", "held_open", "closed", "exit_button", "opened", "held_open"]
    assert wiring.history(RELAY) == "1"


def test_lamps_and_buzzer_follow_the_signal(wiring, start_door):
    door = start_door()
    door.show("hold_still")
    wait_until(lambda: wiring.high(AMBER) and not wiring.high(GREEN))
    door.show("denied")
    wait_until(lambda: wiring.history(RED) == wiring.history(BUZZER) == "010")
    assert not wiring.high(AMBER)


def test_step_back_waits_for_the_result_to_be_seen(wiring, start_door):
    door = start_door()
    door.show("denied")
    door.show("step_back")
    wait_until(lambda: wiring.history(BUZZER) == "010" and "1" in wiring.history(AMBER))


def test_every_signal_looks_different_and_the_buzzer_falls_silent():
    looks = {
        tuple(frozenset(active_outputs(name, 10.05 + step / 10)) for step in range(20)) for name in PATTERNS
    }
    assert len(looks) == len(PATTERNS)
    assert not any("buzzer" in step for look in looks for step in look)


def test_an_opening_is_excused_only_by_a_recent_grant_or_press():
    watch = ContactWatch(held_open_seconds=30, exit_seconds=10)

    def open_and_close(now, pressed=False):
        return "forced_open" in watch.observe(now, True, pressed) + watch.observe(now, False, pressed)

    assert not open_and_close(0)  # found open at the start
    watch.unlocked(until=13)
    assert not open_and_close(12)
    assert open_and_close(20)
    assert not open_and_close(30, pressed=True)
    assert open_and_close(50, pressed=True)  # a jammed button
