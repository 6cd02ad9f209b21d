import signal

import pytest

from tests.faults.kills import KillTrial
from tests.hardware.wiring import RELAY
from tests.support.waiting import wait_until


def test_a_kill_loses_nothing_that_was_acknowledged(door, subscriber):
    assert KillTrial(door, subscriber).run(rounds=8).total() == 8


def test_the_broker_tells_of_a_killed_door(door, subscriber):
    wait_until(lambda: subscriber.on("availability"))
    door.kill()
    wait_until(lambda: subscriber.on("availability")[-1].payload == b"offline")


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSEGV, signal.SIGTERM])
def test_the_relay_is_released_when_the_daemon_ends_in_mid_pulse(make_box, wiring, how):
    box = make_box(settings=wiring.settings("pulse_seconds = 30")).start(env=wiring.env, cwd=wiring.folder)
    box.call("door.open_once")
    assert wiring.unlocked
    box.stop(how)
    wait_until(lambda: not wiring.unlocked, timeout=20)  # before the pulse would end by itself
    box.start(env=wiring.env)
    assert wiring.history(RELAY) == "101"


def test_the_pulse_ends_while_the_daemon_hangs(make_box, wiring):
    box = make_box(settings=wiring.settings("pulse_seconds = 2")).start(env=wiring.env)
    box.call("door.open_once")
    box.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: wiring.history(RELAY) == "101")
