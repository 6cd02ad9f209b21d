"""Backup, restore and key rotation at full size, beside a running daemon: python -m benchmarks.data"""

import argparse
import itertools
import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from retinagate.access.person import Capture, Person
from retinagate.storage.keys import read_key
from retinagate.storage.store import Store
from tests.support.box import Box

DISTINCT_TEMPLATES = 2000


@cache
def crowd():
    """Mirrored and bent copies of the sample eye and its turns. None is eye 0, which is left for probes."""
    # Imported here, since the fifty doors of the site benchmark load this module too.
    from benchmarks.galleries import synthetic_templates
    from retinagate.evaluation.simulation import sample_eye
    from retinagate.recognition.extraction import extract
    from retinagate.recognition.gallery import index_codes

    real = [extract(sample_eye(n)) for n in (0, 2, 4, 6)]
    return [(each.to_bytes(), index_codes(each)) for each in synthetic_templates(real, DISTINCT_TEMPLATES)]


def populate(store, people, templates, each=2):
    """The templates are used over and over; the store seals every copy afresh."""
    supply = itertools.cycle(templates)
    for start in range(0, people, 500):
        with store.transaction():
            for number in range(start, min(start + 500, people)):
                captures = [Capture(*next(supply), os.urandom(16)) for _ in range(each)]
                store.people.add(Person(f"Person {number:06}", datetime.now(UTC)), captures)


def open_store(box):
    return Store.open(box.state_dir, read_key(box.key_file))


@contextmanager
def timed(what):
    start = time.monotonic()
    yield
    print(f"{what:58} {time.monotonic() - start:7.2f} s", flush=True)


def decisions_until(box, finished):
    """Presents eye 0 again and again; the times run from the file's arrival to the decision."""
    times = []
    while not finished() or not times:
        picture, start = box.picture(0), time.monotonic()
        decision = box.present(picture)
        times.append(time.monotonic() - start)
        assert decision["outcome"] == "granted", decision
    middle, worst = statistics.median(times), max(times)
    return (
        f"{len(times)} decisions, all granted: median {middle * 1000:.0f} ms, slowest {worst * 1000:.0f} ms"
    )


def measure(folder, people, cleanup):
    box, bare = Box(folder / "old"), Box(folder / "new", init=False)
    cleanup.callback(box.kill)
    cleanup.callback(bare.kill)
    (folder / "phrase").write_text("correct horse")
    file, phrase = folder / "backup", ("--passphrase-file", folder / "phrase")
    box.enroll("Ada", 0)
    with open_store(box) as store:
        populate(store, people - 1, crowd())
    print(f"\n{people:,} people, {(box.state_dir / 'store.db').stat().st_size / 1e6:.0f} MB")
    with timed("open the store and read all index codes"), open_store(box) as store:
        assert sum(1 for _ in store.people.index_codes()) == 2 * people

    box.start()
    rounds = itertools.count()
    print("  at rest:", decisions_until(box, lambda: next(rounds) >= 15))
    with ThreadPoolExecutor() as pool, timed("backup, while the door decides"):
        backup = pool.submit(box.run, "backup", file, *phrase)
        print("  meanwhile:", decisions_until(box, backup.done))
        backup.result()
    with timed("key rotate"):
        box.run("key", "rotate")
    with timed("users remove"):
        box.run("users", "remove", "Person 000000", "--yes")
    with timed("log verify"):
        box.run("log", "verify")
    box.stop()
    with timed("restore on a bare box"):
        bare.run("restore", file, *phrase, "--yes")
    with timed("check every record of both stores"), open_store(box) as old, open_store(bare) as new:
        assert old.people.check() == new.people.check() == set() and new.audit.verify().intact
        assert (len(old.people), len(new.people)) == (people - 1, people)
    assert bare.start().present(0)["user"] == "Ada"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("people", type=int, nargs="*", default=[1000, 10_000])
    for people in parser.parse_args().people:
        with tempfile.TemporaryDirectory() as folder, ExitStack() as cleanup:
            measure(Path(folder), people, cleanup)


if __name__ == "__main__":
    main()
