"""Importing a staff list, with and without pictures, into a running daemon: python -m benchmarks.staff"""

import argparse
import os
import resource
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import openpyxl

from benchmarks.data import decisions_until
from retinagate.evaluation.simulation import sample_eye
from tests.support import eyes
from tests.support.box import Box

SIDE = 720  # px
BEND = 16.0  # px, the standard deviation at each of 8 x 8 knots: enough to make another eye
HEADER = ["Name", "Number", "Badge", "Group", "Until"]


def staff(people, until="2031-06-30"):
    return [HEADER, *([f"Person {n}", f"{n:05}", f"12:{n}", "Office", until] for n in range(people))]


def write_csv(path, rows):
    path.write_text("".join(";".join(row) + "\n" for row in rows))
    return path


def write_workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


def write_pictures(folder, people):
    """Two of each person: a sample eye, bent inside its field of view, at two gazes."""
    rng = np.random.default_rng(0)
    samples = [cv2.resize(sample_eye(n), (SIDE, SIDE), interpolation=cv2.INTER_AREA) for n in range(8)]
    grid = np.dstack(np.meshgrid(*[np.arange(SIDE, dtype=np.float32)] * 2))
    inside = np.clip(4 - 8 * np.linalg.norm(grid / SIDE - 0.5, axis=2), 0, 1)[..., None]
    for n in range(people):
        knots = rng.normal(0, BEND, (8, 8, 2)).astype(np.float32)
        bend = cv2.resize(knots, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
        (own := folder / str(n)).mkdir(parents=True)
        for gaze in (0, 6):
            picture = cv2.remap(samples[n % 8], grid + inside * (bend + gaze), None, cv2.INTER_LINEAR)
            (own / f"{gaze}.jpg").write_bytes(eyes.jpeg(picture))


def processor_seconds(box):
    """Of the commands that have ended, their workers, and the daemon."""
    ticks = Path(f"/proc/{box.process.pid}/stat").read_text().split()[13:15]
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) + sum(map(int, ticks)) / os.sysconf(
        "SC_CLK_TCK"
    )


def timed(box, what, *command):
    wall, processor = time.monotonic(), processor_seconds(box)
    result = box.json(*command, expect=None)
    print(
        f"{what:44} {time.monotonic() - wall:6.1f} s {processor_seconds(box) - processor:6.1f} s of CPU",
        flush=True,
    )
    assert "error" not in result, result
    return result


@contextmanager
def running_box():
    with tempfile.TemporaryDirectory(prefix="retinagate-bench-") as folder:
        box = Box(folder).start()
        try:
            box.call("groups.set_limits", name="Office", schedule="mon-fri 8-18")
            yield box
        finally:
            box.kill()


def measure_lists(people):
    with running_box() as box:
        first = write_csv(box.folder / "staff.csv", staff(people))
        later = write_workbook(box.folder / "staff.xlsx", staff(people, "2032-06-30"))
        timed(box, f"{people:,} new people, CSV", "users", "import", first)
        timed(box, "  the same again", "users", "import", first)
        timed(box, "  all changed, xlsx", "users", "import", later, "--yes")
        box.enroll("Ada", 0)
        with box.spawn("users", "import", first, "--yes") as changing_back:
            print("  during an import:", decisions_until(box, lambda: changing_back.poll() is not None))
        timed(box, "  groups set", "groups", "set", "Office", "--schedule", "mon-fri 07:00-19:00")
        timed(box, "  holidays add", "holidays", "add", "2030-12-25")
        timed(box, "  users list, searched", "users", "list", "person", "39")
        timed(box, "  users show", "users", "show", "39")


def measure_pictures(people):
    with running_box() as box:
        write_pictures(pictures := box.folder / "pictures", people)
        command = (
            "users",
            "import",
            write_csv(box.folder / "staff.csv", staff(people)),
            "--pictures",
            pictures,
        )
        result = timed(box, f"{people:,} new people, 2 pictures each", *command, "--consent")
        print(
            f"  enrolled {result['enrolled']}, left {len(result['left'])}",
            *(each["why"] for each in result["left"][:3]),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lists", type=int, nargs="*", default=[40, 10_000])
    parser.add_argument("--pictures", type=int, nargs="*", default=[1000])
    arguments = parser.parse_args()
    for people in arguments.lists:
        measure_lists(people)
    for people in arguments.pictures:
        measure_pictures(people)


if __name__ == "__main__":
    main()
