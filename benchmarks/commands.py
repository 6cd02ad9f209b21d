"""Wall time of each daily command, at the usual size and ten times that: python -m benchmarks.commands"""

import argparse
import tempfile
import time
from pathlib import Path

import cv2

from benchmarks.data import crowd, open_store, populate
from retinagate.access.audit import Event, Kind
from retinagate.access.decision import Outcome
from tests.support import eyes
from tests.support.box import Box

RECORDS_TO_A_PERSON = 10
ROUNDS = 3  # the quickest counts


def commands(box):
    """Each round leaves the box as it found it."""
    captures, probe = [box.picture(0) for _ in range(3)], box.picture(0)
    huge = box.picture(cv2.resize(eyes.capture(0), (5000, 5000), interpolation=cv2.INTER_CUBIC))
    return {
        "--help": ["--help"],
        "status": ["status"],
        "enroll, 3 files": ["enroll", "Ada", *captures, "--consent"],
        "verify": ["verify", "Ada", probe],
        "identify": ["identify", probe],
        "identify, 25 megapixels": ["identify", huge],
        "users list": ["users", "list"],
        "users show": ["users", "show", "Ada"],
        "users set": ["users", "set", "Ada", "--account", "ada"],
        "users disable": ["users", "disable", "Ada"],
        "users export": ["users", "export", "Ada"],
        "log --user": ["log", "--user", "Ada"],
        "log --last 20": ["log", "--last", "20"],
        "log --csv, all": ["log", "--csv"],
        "log verify": ["log", "verify"],
        "door lockdown": ["door", "lockdown", "off"],
        "users remove": ["users", "remove", "Ada", "--yes"],
    }


def time_each(box):
    times, listed = {}, commands(box)
    for _ in range(ROUNDS):
        for name, arguments in listed.items():
            began = time.perf_counter()
            box.run(*arguments)
            times[name] = min(time.perf_counter() - began, times.get(name, float("inf")))
    return times


def measure(people):
    with tempfile.TemporaryDirectory(prefix="retinagate-bench-") as folder:
        box = Box(Path(folder))
        with open_store(box) as store:
            populate(store, people, crowd())
            entry = Event(Kind.DECISION, Outcome.GRANTED, "match", store.people.require("Person 000000"))
            with store.transaction():
                for _ in range(people * (RECORDS_TO_A_PERSON - 1)):
                    store.record(entry)
        alone = time_each(box)
        try:
            return {f"{people:,}, daemon": time_each(box.start()), f"{people:,}, alone": alone}
        finally:
            box.kill()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("people", type=int, nargs="*", default=[1000, 10_000])
    columns = {
        name: times for people in parser.parse_args().people for name, times in measure(people).items()
    }
    print(f"Seconds, by people enrolled; each has 2 templates and {RECORDS_TO_A_PERSON} audit records.")
    print(" " * 24 + "".join(f"{name:>16}" for name in columns))
    for command in next(iter(columns.values())):
        print(f"{command:24}" + "".join(f"{times[command]:16.2f}" for times in columns.values()))


if __name__ == "__main__":
    main()
