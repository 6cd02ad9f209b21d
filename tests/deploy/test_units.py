import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")


@needs_systemd
def test_systemd_finds_nothing_wrong_with_the_units(tmp_path):
    for unit in (ROOT / "systemd").iterdir():  # it looks for the programs, which here lie in another folder
        (tmp_path / unit.name).write_text(unit.read_text().replace("/opt/retinagate/current", sys.prefix))
    done = subprocess.run(["systemd-analyze", "verify", *tmp_path.iterdir()], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "retinagate" not in done.stdout + done.stderr


@needs_systemd
@pytest.mark.parametrize(
    "unit", ["retinagate.service", "retinagate-backup.service", "retinagate-console.service"]
)
def test_a_service_is_exposed_by_two_at_most(unit):
    command = ["systemd-analyze", "security", "--offline=true", "--threshold=20", ROOT / "systemd" / unit]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_sandbox_leaves_camera_and_gpio_in_reach():
    settings = (ROOT / "systemd/retinagate.service").read_text().splitlines()
    assert {"DeviceAllow=char-video4linux rw", "DeviceAllow=char-gpiochip rw"} <= set(settings)
    assert not [
        line for line in settings if line.startswith(("PrivateDevices", "ProcSubset", "PrivateUsers"))
    ]


def test_every_runtime_dependency_is_pinned():
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    pinned = re.findall(r"(?m)^([\w-]+)==", (ROOT / "deploy/constraints.txt").read_text())
    assert {re.match(r"[\w-]+", each)[0].lower() for each in wanted} <= set(pinned)


def test_the_sandbox_and_the_udev_rule_allow_the_same_serial_ports():
    allowed = re.findall(r"DeviceAllow=char-(tty\w+) rw", (ROOT / "systemd/retinagate.service").read_text())
    granted = re.findall(r"(tty[A-Z]+)\[0-9\]", (ROOT / "deploy/90-retinagate.rules").read_text())
    assert allowed == granted and {"ttyUSB", "ttyACM", "ttyAMA", "ttyS"} <= set(allowed)
