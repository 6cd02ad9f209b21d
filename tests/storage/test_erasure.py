"""What a removal leaves in the blocks of a real file system, free or not."""

import io
import re
import subprocess
from pathlib import Path

import pytest

from retinagate.site.station.restoring import after_restore
from retinagate.storage.backup import Backup, write_backup
from retinagate.storage.store import Store
from tests.storage.helpers import KEY, enrol

INSTALLER = Path(__file__).parents[2] / "deploy/install.sh"
PHRASE = "correct horse"


class Disk:
    def __init__(self, folder):
        self.image, self.root = folder / "ext4.img", folder / "mounted"
        self.state = self.root / "state"

    def holds(self, pieces):
        subprocess.run(["sync", "--file-system", self.root], check=True)
        content = self.image.read_bytes()
        return [piece for piece in pieces if piece in content]


@pytest.fixture
def disk(tmp_path):
    disk = Disk(tmp_path)
    disk.root.mkdir()
    script = 'truncate -s 16M "$0" && mkfs.ext4 -q -b 4096 "$0" && mount -o loop "$0" "$1"'
    if subprocess.run(["sh", "-c", script, disk.image, disk.root], capture_output=True).returncode:
        pytest.skip("needs root, a loop device and mkfs.ext4")
    yield disk
    subprocess.run(["umount", "--lazy", disk.root], check=True)


def enrol_ann(store, disk):
    """Her id, and pieces of her encrypted rows with their nonces."""
    ann = enrol(store, "Ann", 20_000)
    blobs = [
        row[0] for row in store.database.rows("SELECT sealed FROM templates WHERE person_id = ?", ann.id)
    ]
    pieces = [piece for blob in blobs for piece in (blob[-12:], blob[9000:9016], blob[15000:15016])]
    assert disk.holds(pieces)
    return ann.id, pieces


@pytest.mark.parametrize("reopened", [False, True])
def test_no_block_keeps_a_removed_persons_templates(disk, reopened):
    store = Store.create(disk.state, KEY)
    for number in range(5):
        enrol(store, f"Person {number}", 20_000)
    ann, pieces = enrol_ann(store, disk)
    if reopened:  # as when each command opens the store for itself
        store.close()
        store = Store.open(disk.state, KEY)
    with store:
        store.people.remove(ann)
        assert not disk.holds(pieces)
        assert len(store.people) == 5 and not store.people.check()


def test_nor_does_the_store_that_a_restore_replaced(disk):
    with Store.create(disk.state, KEY) as old:
        ann, pieces = enrol_ann(old, disk)
        write_backup(old, file := io.BytesIO(), PHRASE, "front-door")
        Backup(io.BytesIO(file.getvalue()), PHRASE).restore(
            disk.state, KEY, lambda store: after_restore(store, old), old
        )
    with Store.open(disk.state, KEY) as store:
        store.people.remove(ann)
        assert not disk.holds(pieces)


def test_nor_does_the_installers_copy(disk):
    with Store.create(disk.state, KEY) as store:
        ann, pieces = enrol_ann(store, disk)
    functions = re.findall(r"^(?:wipe\(\) [^\n]*|tidy\(\) .*?^})$", INSTALLER.read_text(), re.M | re.S)
    script = ["BASE=$0", *functions, 'cp -a "$BASE/state" "$BASE/state-before"', 'sync -f "$BASE"', "tidy"]
    subprocess.run(["bash", "-ec", "\n".join(script), disk.root], check=True)
    with Store.open(disk.state, KEY) as store:
        store.people.remove(ann)
        assert not disk.holds(pieces) and not (disk.root / "state-before").exists()
