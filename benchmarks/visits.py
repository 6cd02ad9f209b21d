"""Simulated visits through the door's real loop, on a simulated clock: python -m benchmarks.visits DATA

Each door enrols some people at its camera from one photograph of an eye, and is then visited by them, as
another photograph shows that eye, and by people whom it does not know.
"""

import argparse
import itertools
import random
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import skimage.data

from retinagate.errors import RetinagateError
from retinagate.evaluation.dataset import by_eye, find_captures
from retinagate.evaluation.dirt import Dirt
from retinagate.evaluation.video import VideoCamera, dim_scene, retina_of
from retinagate.evaluation.visits import Manner, Visit
from retinagate.evaluation.workers import Workers
from retinagate.recognition.picture.images import read_image
from tests.support.simulated_door import decided, simulated_door

FPS = 15
VISITS_A_DOOR, ENROLLED, STRANGERS = 50, 10, 5
STRANGER_EVERY = 5  # visits, so that strangers alone never lock the door out
ROOMS = (None, "text", "camera", "brick")
STROBES = (1, 1, 2, 1, 3)
DIRTS = (None, None, "fibres")  # of a medium level


@dataclass(frozen=True)
class Door:
    number: int
    set: str
    eyes: list  # the captures of each; one eye to a person
    visits: int
    lights: int


def doors(folder, visits, lights):
    names = [name for name in ("grape", "ridb") if (folder / name).is_dir()]
    for number, first in enumerate(range(0, visits, VISITS_A_DOOR)):
        name = names[number % len(names)]
        eyes = [eye for eye in by_eye(find_captures(folder / name)) if len(eye) > 1]
        random.Random(number).shuffle(eyes)
        people = list({eye[0].person: eye for eye in eyes}.values())[: ENROLLED + STRANGERS]
        yield Door(number, name, people, min(VISITS_A_DOOR, visits - first), lights)


def run_door(plan):
    """A row for each enrolment that failed, and for each visit."""
    rng, rows = random.Random(plan.number), []
    retinas = [[retina_of(read_image(capture.path)) for capture in eye] for eye in plan.eyes]
    room, dirt = ROOMS[plan.number // 2 % len(ROOMS)], DIRTS[plan.number % len(DIRTS)]
    video = VideoCamera(plan.number, room and dim_scene(getattr(skimage.data, room)()))
    video.dirt = dirt and Dirt(dirt, 1, plan.number)
    with (
        tempfile.TemporaryDirectory() as folder,
        simulated_door(Path(folder, "door"), video, FPS, plan.lights) as door,
    ):
        enrolled = []
        for person, captures in enumerate(retinas[STRANGERS:], STRANGERS):
            try:
                door.enrol(str(person), captures[0], rng.getrandbits(32), timeout=20)
                enrolled.append(person)
                rows.append({"set": plan.set, "kind": "enrolment", "done": True})
            except RetinagateError:
                rows.append({"set": plan.set, "kind": "enrolment", "done": False})
        door.run(6)
        members, strangers = itertools.cycle(enrolled), itertools.cycle(range(STRANGERS))
        for number in range(plan.visits):
            is_stranger = number % STRANGER_EVERY == STRANGER_EVERY - 1
            person = next(strangers if is_stranger else members)
            video.strobe = 1 if plan.lights else rng.choice(STROBES)
            manner = Manner.any(rng)
            if plan.lights:  # they wait for the answer
                manner = Manner(manner.crescent + manner.lining_up + 4, manner.crescent, manner.lining_up)
            answers = decided(
                door.receive(Visit(rng.choice(retinas[person][1:]), rng.getrandbits(32), manner))
            )
            answers += decided(door.run(1, passing=True))
            grants = [each for each in answers if each["outcome"] == "granted"]
            rows.append(
                {
                    "set": plan.set,
                    "kind": "stranger" if is_stranger else "member",
                    "reasons": tuple(each["reason"] for each in answers),
                    "grants": len(grants),
                    "mistaken": any(each["user"] != str(person) for each in grants),
                    "opened": grants
                    and (grants[0]["after"], manner.crescent + manner.lining_up, grants[0]["work"]),
                }
            )
    return rows


def report(rows):
    for name in sorted({row["set"] for row in rows}):
        enrolments, members, strangers = (
            [row for row in rows if (row["set"], row["kind"]) == (name, kind)]
            for kind in ("enrolment", "member", "stranger")
        )
        after, lined_up, work = np.transpose([row["opened"] for row in members if row["opened"]])
        print(f"{name}: enrolled {sum(row['done'] for row in enrolments)} of {len(enrolments)}")
        print(f"  granted {sum(row['grants'] > 0 for row in members)} of {len(members)} visits of those")
        print(f"  strangers admitted {sum(row['grants'] > 0 for row in strangers)} of {len(strangers)}")
        print(f"  granted under another name {sum(row['mistaken'] for row in members)}")
        print(f"  second grants {sum(row['grants'] > 1 for row in members)}")
        for label, seconds in ("arrival", after), ("being lined up", after - lined_up):
            print(
                f"  s from {label} to the grant: median, 95th percentile",
                np.percentile(seconds, (50, 95)).round(2),
            )
        print("  ms of processor time for the deciding frame:", np.percentile(1000 * work, (50, 95)).round())
        for label, visits in ("enrolled", members), ("strangers", strangers):
            print(
                f"  decisions, {label}:", dict(Counter(" ".join(row["reasons"]) or "none" for row in visits))
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--visits", type=int, default=1000)
    parser.add_argument("--split", default="test")
    parser.add_argument("--lights", type=int, default=0, help="fixation lights, for the gaze challenge")
    options, started = parser.parse_args(), time.monotonic()
    with Workers() as workers:
        plans = list(doors(options.data / "identity" / options.split, options.visits, options.lights))
        report(list(itertools.chain.from_iterable(workers.map("Visiting", run_door, plans))))
    print(f"{time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    main()
