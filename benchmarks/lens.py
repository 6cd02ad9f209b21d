"""Misses behind heavy, fixed dirt, eight visitors after it came: python -m benchmarks.lens DATA"""

import argparse
import itertools
import random
import time
from collections import Counter
from pathlib import Path

import cv2

from retinagate.door.sight import examine
from retinagate.evaluation.dataset import find_captures, genuine_pairs
from retinagate.evaluation.dirt import Dirt
from retinagate.evaluation.workers import Workers
from retinagate.hardware.camera.frame import Frame
from retinagate.recognition.comparison import compare
from retinagate.recognition.lens import Lens
from retinagate.recognition.picture.images import read_image

KINDS = (
    *("bright specks", "fibres in a film", "long fibres", "caption", "dust film", "cloth arcs"),
    *("fungus", "crazing", "lint", "frost", "honeycomb", "cobweb"),
)
VISITORS, STRANGERS = 8, 3  # who teach the pattern; whom each probe tries to pass for
LONGEST_SIDE = 800  # px


def picture(capture):
    image = read_image(capture.path)
    scale = min(1, LONGEST_SIDE / max(image.shape))
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def run_task(task):
    folder, kind, seed, share = task
    captures, rng = find_captures(folder), random.Random(seed)
    dirt, lens, counts = Dirt(kind, 2, seed), Lens(), Counter()

    def sight(image, lens=None):
        return examine(Frame(image, 0, single=True), lens or Lens())

    def matches(a, b, lens=None):
        return bool(
            a.template and b.template and compare((lens or Lens()).clear_template(a.template), b.template)
        )

    visitors = rng.sample(list({each.person: each for each in captures}.values()), VISITORS)
    for visitor in visitors:
        sight(dirt(picture(visitor)), lens).teach(lens)
    everyone = genuine_pairs(captures)
    pairs = [(a, b) for a, b in everyone if captures[a].person not in {each.person for each in visitors}]
    earlier = []
    for a, b in rng.sample(pairs, min(len(pairs), round(share * len(everyone)))):
        first, second = picture(captures[a]), picture(captures[b])
        clean, probe = sight(first), sight(dirt(second), lens)
        enrolments = {"after": clean, "before, known": sight(dirt(first), lens), "before": sight(dirt(first))}
        counts["pairs"] += 1
        counts["missed: clean lens"] += not matches(clean, sight(second))
        counts["missed: pattern left in"] += not matches(clean, sight(dirt(second)))
        for when, enrolled in enrolments.items():
            counts[f"missed: dirt came {when}"] += not matches(enrolled, probe, lens)
        for stranger in [each for person, each in earlier if person != captures[a].person][-2 * STRANGERS :]:
            counts["strangers"] += 1
            counts["strangers admitted"] += matches(stranger, probe, lens)
        earlier += [(captures[a].person, enrolments[when]) for when in ("before", "before, known")]
    return folder.name, kind, counts + Counter({"doors": 1, "doors that warn": int(lens.dirty)})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--share", type=float, default=1.0, help="of the genuine pairs, for each kind of dirt"
    )
    parser.add_argument("--split", default="test")
    parser.add_argument("--kinds", nargs="+", default=KINDS)
    options, started = parser.parse_args(), time.monotonic()
    cases = itertools.product(("grape", "deepdrid"), options.kinds)
    tasks = [
        (options.data / "identity" / options.split / name, kind, seed, options.share)
        for seed, (name, kind) in enumerate(cases)
    ]
    with Workers() as workers:
        results = workers.map("Behind dirt", run_task, tasks)
    for name, rows in itertools.groupby(results, lambda row: row[0]):
        total = Counter()
        for _, kind, counts in rows:
            total += counts
            print(f"  {name}, {kind}: {dict(counts)}")
        print(f"{name}: {dict(sorted(total.items()))}")
    print(f"{time.monotonic() - started:.0f} s. A count that is not shown is 0.")


if __name__ == "__main__":
    main()
