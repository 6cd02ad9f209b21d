"""Ways for the store's disk to fail for a while, and what must hold meanwhile."""

import os
import resource
import subprocess
from contextlib import contextmanager, suppress

from tests.faults.records import database
from tests.faults.trail import audit_trail, problems
from tests.support.waiting import wait_until


def can_mount():
    return subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode == 0


@contextmanager
def small_disk(folder):
    folder.mkdir(parents=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m,mode=700", "none", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def full(box):
    """For a store on a `small_disk`."""
    assert os.path.ismount(box.state_dir)
    wait_until(lambda: box.status()["audit_backlog"] == 0)
    with database(box) as store:  # or else the room in its log would last for hundreds of audited grants
        wait_until(lambda: store.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0)
    with suppress(OSError), (box.state_dir / "ballast").open("wb", buffering=0) as ballast:
        while ballast.write(bytes(4096)):
            pass
    yield
    (box.state_dir / "ballast").unlink()


@contextmanager
def refusing_writes(box):
    """Linux will not remount a disk read-only under an open store; this fails each write just the same."""
    soft, hard = resource.prlimit(box.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(box.process.pid, resource.RLIMIT_FSIZE, (0, hard))
    yield
    resource.prlimit(box.process.pid, resource.RLIMIT_FSIZE, (soft, hard))


def ride_out(box, subscriber, failure):
    """Returns the number of faults."""
    with failure(box):
        decisions = [box.present(0), box.present(0), box.call("door.open_once")]
        assert [each["reason"] for each in decisions] == ["store_fault"] * 3
        wait_until(lambda: any("written" in each for each in subscriber.json("status")[-1]["problems"]))
    wait_until(lambda: not problems(box, "written"), "the store to recover")
    assert box.present(0)["outcome"] == "granted"
    grants = {each["id"] for each in subscriber.json("decision") if each["outcome"] == "granted"}
    assert grants <= {record.get("id") for record in audit_trail(box)}, "a grant is not audited"
    assert box.call("log.verify")["intact"]
    return sum(each["outcome"] == "fault" for each in decisions)
