"""The daemon as systemd sees it."""

import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from retinagate.evaluation.dirt import Dirt
from tests.support import eyes
from tests.support.box import patched
from tests.support.waiting import DEADLINE, wait_until

HANG_AT_A_PICTURE = """
from retinagate.door.loop import DoorLoop
DoorLoop._read = lambda *_: time.sleep(3600)
STALLED = 10
"""


@pytest.fixture
def systemd():
    """The socket on which systemd hears a `Type=notify` unit."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind("")  # the kernel picks an abstract name
        listener.settimeout(DEADLINE)
        yield listener


def environment(systemd):
    return {"NOTIFY_SOCKET": "@" + systemd.getsockname()[1:].decode()}


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_it_reports_ready_feeds_the_watchdog_and_stops_cleanly(box, systemd, how):
    box.start(env=environment(systemd), wait=False)
    assert systemd.recv(100) == b"READY=1"
    assert box.status()["state"] == "running"
    assert systemd.recv(100) == b"WATCHDOG=1"
    assert box.stop(how) == 0
    assert set(iter(lambda: systemd.recv(100), b"STOPPING=1")) <= {b"WATCHDOG=1"}
    assert not box.socket.exists()
    assert [line.split()[2] for line in box.run("log").stdout.splitlines()] == ["started", "stopped"]


def test_a_long_start_answers_status_opens_nothing_and_can_be_stopped(box):
    slow = patched("retinagate.door.matcher", "warm_up = lambda: __import__('time').sleep(3600)")
    box.start(command=slow, wait=False)
    wait_until(box.socket.exists)
    assert box.json("status")["state"] == "starting"
    assert "not ready" in box.run("door", "open", expect=4).stderr
    assert box.stop() == 0


def test_a_door_loop_that_hangs_starves_the_watchdog_and_ends_the_process(box, systemd):
    box.start(command=patched("retinagate.daemon.supervisor", HANG_AT_A_PICTURE), env=environment(systemd))
    box.drop(0)
    systemd.settimeout(5)
    with pytest.raises(TimeoutError):
        while systemd.recv(100) != b"STOPPING=1":
            pass
    assert box.process.wait(DEADLINE) == 4
    assert "stopped working: door" in box.daemon_log()


def test_an_attempt_that_crashes_is_a_fault_and_a_run_of_them_ends_the_process(box):
    box.start(command=patched("retinagate.door.sight", "view_of = lambda image: 1 / 0"))
    assert [box.answer(0), box.answer(0)] == ["internal_fault"] * 2
    box.drop(0)
    assert box.process.wait(DEADLINE) == 4


def test_a_second_daemon_is_refused_and_the_first_goes_on(box):
    box.start()
    assert "another retinagate process" in box.run("run", expect=4).stderr
    assert box.answer(0) == "no_match"


def test_a_credential_takes_the_key_files_place(box, tmp_path):
    credentials = tmp_path / "credentials"
    credentials.mkdir()
    box.key_file.rename(credentials / "key")
    assert "missing" in box.run("run", expect=2).stderr
    box.start(env={"CREDENTIALS_DIRECTORY": str(credentials)})
    assert box.json("users", "list") == []  # through the socket, a command needs no key


def test_the_trail_is_pruned_to_its_limit_and_still_verifies(make_box):
    box = make_box(settings="[retention]\naudit_records = 100").start()
    for _ in range(150):
        box.call("door.open_once")
    box.stop()
    box.start()
    wait_until(lambda: len(box.records()) <= 101, "the pruning")
    assert box.json("log", "verify")["intact"]


def test_status_carries_health_and_counters(box):
    box.start().enroll("Ada", 0)
    assert [box.answer(eye) for eye in (0, 0, 1)] == ["match", "match", "no_match"]
    status = box.json("status")
    assert status["counts"] == {"granted": 2, "denied": 1, "retry": 0, "fault": 0}
    assert 0 < status["latency_ms"]["p50"] <= status["latency_ms"]["p95"]
    assert (status["people"], status["camera"]["state"]) == (1, "ok")
    assert status["problems"] == ["People are enrolled, but there is no backup yet. Run `retinagate backup`."]
    assert status["free_disk_bytes"] > 0
    assert all(status["versions"][part] for part in ("retinagate", "model", "store"))
    assert "2 granted, 1 denied" in box.run("status").stdout


def test_status_warns_of_dirt_that_stays_while_the_eyes_change(box):
    box.start().enroll("Ada", 0)
    fibres = Dirt("fibres", 1, seed=1)
    for eye in (1, 2, 3, 4):
        box.present(fibres(eyes.capture(eye)))
    assert box.answer(0) == "match"  # ends the run of failures
    assert not box.status()["lens_dirty"]
    for eye in (5, 6, 7):
        box.present(fibres(eyes.capture(eye)))
    wait_until(lambda: box.status()["lens_dirty"], "the warning")
    assert "lens looks dirty" in box.run("status").stdout


def test_a_daemon_that_may_lock_its_memory_does_so_and_still_decides(box):
    if subprocess.run(
        [sys.executable, "-c", "import ctypes; exit(ctypes.CDLL(None).mlockall(7))"]
    ).returncode:
        pytest.skip("needs root, to lock memory")
    as_under_the_unit = "resource.getrlimit = lambda _: (resource.RLIM_INFINITY,) * 2"
    box.start(command=patched("retinagate.daemon.run", as_under_the_unit)).enroll("Ada", 0)
    assert box.answer(0) == "match"
    assert re.search(r"VmLck:\s+[1-9]", Path(f"/proc/{box.process.pid}/status").read_text())
