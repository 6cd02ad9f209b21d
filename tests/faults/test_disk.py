import subprocess

import pytest

from tests.faults import disks
from tests.support.waiting import wait_until


@pytest.fixture
def small_disk(tmp_path):
    if not disks.can_mount():
        pytest.skip("needs root, to mount a small disk")
    with disks.small_disk(tmp_path / "front-door/state"):
        yield


def test_a_disk_that_refuses_writes_grants_nothing_and_recovers(door, subscriber):
    door.enroll("ada", 0)
    disks.ride_out(door, subscriber, disks.refusing_writes)


def test_a_full_disk_grants_nothing_and_recovers(small_disk, door, subscriber):
    door.enroll("ada", 0)
    disks.ride_out(door, subscriber, disks.full)


def test_a_start_on_a_read_only_disk_is_a_clear_fault(small_disk, make_box, tmp_path):
    box = make_box(settings=f'control_socket = "{tmp_path}/control.sock"')
    box.enroll("ada", 0)
    subprocess.run(["mount", "-o", "remount,ro", box.state_dir], check=True)
    box.start(wait=False)
    assert wait_until(box.process.poll) == 4  # on which systemd tries again
    assert "can be written" in box.daemon_log() and "Traceback" not in box.daemon_log()
    subprocess.run(["mount", "-o", "remount,rw", box.state_dir], check=True)
    assert box.start().present(0)["outcome"] == "granted"
