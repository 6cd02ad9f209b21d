"""The fault tests in bulk: `make soak`. A broken promise ends the run with an assertion."""

import argparse
import itertools
import random
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from tests.faults import disks, records
from tests.faults.cameras import FAULTS, CameraTrial
from tests.faults.kills import KillTrial
from tests.faults.outages import OutageTrial
from tests.hardware.stream import StreamCamera
from tests.site import histories
from tests.support.box import Box
from tests.support.broker import Mosquitto, Subscriber

MAX_CAMERA_SECONDS = 5
MAX_SLOWDOWN = 1.5  # of the median decision in an outage, against the broker being up


class Bench(ExitStack):
    """One trial's folder and processes."""

    def __init__(self):
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="retinagate-soak-")))

    def make_box(self, **options):
        box = Box(self.folder / "front-door", **options)
        self.callback(box.kill)
        return box

    def door(self, **options):
        broker = Mosquitto(self.folder / "broker").start()
        self.callback(broker.stop)
        subscriber = self.enter_context(closing(Subscriber(broker.port)))
        return self.make_box(broker=broker, **options).start().wait_online(), subscriber


def kills(bench):
    counts = KillTrial(*bench.door()).run(rounds=200)
    for kind in sorted({kind for kind, _ in counts}):
        yield f"{kind}: {counts[kind, 'before']} before the acknowledgement, {counts[kind, 'after']} after"


def broker(bench):
    trial = bench.enter_context(closing(OutageTrial(bench.make_box, bench.folder / "broker")))
    yield ", ".join(f"{name}: {count}" for name, count in trial.run(decisions_a_phase=200).items())
    medians = {phase: statistics.median(seconds) for phase, seconds in trial.seconds.items()}
    for phase, seconds in trial.seconds.items():
        times = f"median {medians[phase] * 1000:.0f} ms, worst {max(seconds) * 1000:.0f} ms"
        yield f"{phase}: {len(seconds)} decisions, {times}"
    assert max(medians.values()) < MAX_SLOWDOWN * medians["up"], "an outage slowed the door"


def camera(bench):
    stream = StreamCamera().plug_in()
    bench.callback(stream.unplug)
    box, subscriber = bench.door(source=stream.url)
    box.enroll("ada", 0)
    trial = CameraTrial(box, stream, subscriber)
    for fault in FAULTS:
        seconds = [trial.run(fault) for _ in range(10)]
        yield f"{fault}: {len(seconds)} times, reported within {max(seconds):.1f} s"
        assert max(seconds) < MAX_CAMERA_SECONDS


def disk(bench):
    failures = [disks.refusing_writes]
    if disks.can_mount():
        bench.enter_context(disks.small_disk(bench.folder / "front-door/state"))
        failures.append(disks.full)
    else:
        yield "full: SKIPPED, as only root can mount a small disk"
    box, subscriber = bench.door()
    box.enroll("ada", 0)
    for failure in failures:
        faults = [disks.ride_out(box, subscriber, failure) for _ in range(20)]
        yield f"{failure.__name__}: {len(faults)} times, {sum(faults)} attempts turned away"


def tampering(bench):
    box, chance = bench.make_box().start(), random.Random(0)
    box.enroll("ada", 0)
    cases = list(itertools.product(records.HARMS, records.TABLES)) * 10
    for harm, table in cases:
        records.tamper(box, harm, table, chance)
    yield f"{len(cases)} records harmed; each was denied and reported"


def sites(bench):
    count, steps = 1000, 60
    histories.run(count, steps, seed=random.randrange(2**32))
    yield f"{count} histories of up to {steps} steps, with forks, restores and lost or late messages"


TRIALS = {trial.__name__: trial for trial in (kills, broker, camera, disk, tampering, sites)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="*", help=f"any of {', '.join(TRIALS)}; all by default")
    for name in parser.parse_args().trials or TRIALS:
        started = time.monotonic()
        with Bench() as bench:
            for line in TRIALS[name](bench):
                print(f"{name:10} {line}", flush=True)
        print(f"{name:10} held, in {time.monotonic() - started:.0f} s", flush=True)
