"""Runs the same commands on x86-64 and on emulated 64-bit ARM, and fails if the results differ.

Usage: check.py ARM_PYTHON, where fetch.sh has made ARM_PYTHON. `make arm` does both.
"""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2

from retinagate.evaluation.simulation import recapture, sample_eye

# The processors round differently, which can move a keypoint and so the alignment. Half a point of score is a
# factor of about three in the false match rate. A decision may not differ at all.
TOLERANCE = 0.5
COMMAND_TIMEOUT = 900  # s; emulation is slow
# Each picture's eye, and the seed of its simulated capture.
PICTURES = {"ada-1": (0, 1), "ada-2": (0, 2), "ada-3": (0, 3), "stranger-1": (1, 4), "stranger-2": (1, 5)}
PICTURES |= {f"bea-{n}": (2, 5 + n) for n in range(1, 5)}
# Bea makes the gallery large enough to be searched through its index.
ENROLMENTS = {"Ada": ("ada-1", "ada-2"), "Bea": ("bea-1", "bea-2", "bea-3", "bea-4")}
# Two pictures, and whether they show one eye.
PAIRS = (("ada-1", "ada-3", True), ("stranger-1", "stranger-2", True), ("ada-1", "stranger-1", False))


@dataclass(frozen=True)
class Machine:
    name: str
    python: str
    folder: Path

    def architecture(self) -> str:
        command = [self.python, "-c", "import platform; print(platform.machine())"]
        return subprocess.check_output(command, text=True).strip()

    def run(self, *words: str, status: int = 0) -> dict[str, Any]:
        """Runs a retinagate command, which must end with this exit status, and returns its report."""
        command = [self.python, "-m", "retinagate.cli.main", *words, "--json"]
        done = subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, timeout=COMMAND_TIMEOUT
        )
        if done.returncode != status or not done.stdout:
            sys.exit(
                f"On {self.name}, `{' '.join(words)}` ended with {done.returncode}, and should have reported "
                f"and ended with {status}:\n{done.stdout}{done.stderr}"
            )
        return json.loads(done.stdout)

    def expect(self, door: str, *words: str, user: str | None) -> None:
        report = self.run("--config", f"{door}/retinagate.toml", *words, status=0 if user else 1)
        if user and report["user"] != user:
            sys.exit(f"On {self.name}, `{' '.join(words)}` should have found {user}: {report}")
        print(f"{self.name}, enrolled on {door}: {' '.join(words)}: {user or 'no match'}", flush=True)


def check_decisions(x86: Machine, arm: Machine) -> None:
    for machine in x86, arm:
        door = machine.name
        machine.run("init", "--dir", door, "--device-id", "door")
        for name, pictures in ENROLMENTS.items():
            files = [f"{picture}.png" for picture in pictures]
            machine.run("--config", f"{door}/retinagate.toml", "enroll", name, *files, "--consent")
        for command in ("identify",), ("verify", "Ada"):
            machine.expect(door, *command, "ada-3.png", user="Ada")
            machine.expect(door, *command, "stranger-1.png", user=None)
    # A site's station and its doors may have different processors.
    arm.expect(x86.name, "identify", "ada-3.png", user="Ada")
    x86.expect(arm.name, "identify", "ada-3.png", user="Ada")


def check_scores(x86: Machine, arm: Machine) -> None:
    for first, second, match in PAIRS:
        expected, found = (
            machine.run("compare", f"{first}.png", f"{second}.png", status=0 if match else 1)["score"]
            for machine in (x86, arm)
        )
        print(
            f"compare {first} {second}: {expected:.4f} on {x86.name}, {found:.4f} on {arm.name}", flush=True
        )
        if not abs(found - expected) <= TOLERANCE:  # written so that NaN fails too
            sys.exit(f"The scores differ by more than {TOLERANCE}.")


def main(arm_python: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        x86 = Machine("x86_64", sys.executable, folder)
        arm = Machine("aarch64", str(Path(arm_python).absolute()), folder)
        for machine in x86, arm:
            if machine.architecture() != machine.name:
                sys.exit(f"{machine.python} should be a Python for {machine.name}.")
        for name, (eye, seed) in PICTURES.items():
            cv2.imwrite(str(folder / f"{name}.png"), recapture(sample_eye(eye), seed)[..., ::-1])
        check_decisions(x86, arm)
        check_scores(x86, arm)
    print("ARM decides as x86-64 does, and its scores are within the tolerance.")


if __name__ == "__main__":
    main(*sys.argv[1:])
