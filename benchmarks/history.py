"""A site's history at full size, on Mosquitto: python -m benchmarks.history"""

import argparse
import os
import random
import tempfile
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.data import decisions_until, open_store, timed
from retinagate.access.audit import Event, Kind
from retinagate.access.clock import iso
from retinagate.access.decision import Outcome
from retinagate.site import administration
from retinagate.storage.collected import Copy
from tests.site.helpers import Member
from tests.support.box import Box
from tests.support.broker import Mosquitto
from tests.support.waiting import wait_until

START = datetime(2026, 1, 1, tzinfo=UTC)
YEAR = timedelta(days=365)


def cpu_seconds(box):
    """Of its daemon, and of every command that has ended."""
    user, system = Path(f"/proc/{box.process.pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK") + sum(os.times()[2:4])


def delivery(folder, cleanup, options):
    """The station is the real daemon. The doors are threads here, with real stores and no camera."""
    broker = Mosquitto(folder / "broker").start()
    cleanup.callback(broker.stop)
    station = Box(folder / "station", device_id="station", broker=broker)
    cleanup.callback(station.kill)
    ada = station.enroll("Ada", 0)["id"]
    doors = [Member(folder, f"door-{number}", broker.port) for number in range(options.doors)]
    with open_store(station) as store:
        administration.create(store)
        for door in doors:
            administration.join(door.store, administration.invite(store, "station", door.device_id))
    each = options.records // options.doors
    for door in doors:
        with door.store.transaction():
            for number in range(each):
                event = Event(Kind.DECISION, Outcome.GRANTED, "match", ada, id=random.randbytes(16).hex())
                door.store.audit.append(event, START + YEAR * number / each)
    station.start().wait_online()
    idle_until = time.monotonic() + 3
    print("before:   ", decisions_until(station, lambda: time.monotonic() > idle_until))

    spent = cpu_seconds(station)

    def delivered():
        return all(door["records"] > each for door in station.call("site.doors")[1:])

    with timed(f"{len(doors)} doors deliver {each * len(doors):,} records"):
        for door in doors:
            cleanup.callback(door.start().stop)
        print("meanwhile:", decisions_until(station, delivered))
    print(f"the station's CPU: {cpu_seconds(station) - spent:.1f} s")
    wait_until(lambda: not station.call("log.history")["incomplete"], "the last records")
    report = station.call("log.verify")
    assert report["intact"] and report["doors"] == {
        door.device_id: door.store.audit.chain.head for door in doors
    }


def queries(folder, cleanup, options):
    """Each time is that of a whole command, beside a running daemon."""
    station, chance = Box(folder / "station", device_id="station"), random.Random(0)
    cleanup.callback(station.kill)
    people = [station.enroll("Ada", 0)["id"], *(chance.randbytes(16).hex() for _ in range(999))]
    each = options.stored // options.doors
    with open_store(station) as store:
        store.database.rows("PRAGMA cache_size = -500000")  # kB; only to fill it sooner
        with store.transaction():
            for door in range(options.doors):
                times = sorted(iso(START + YEAR * chance.random()) for _ in range(each))
                copies = (
                    Copy(n, at, 0, 1, "decision", "granted", "match", chance.choice(people), id=key, link=key)
                    for n, at in enumerate(times, 1)
                    for key in [chance.randbytes(16).hex()]
                )
                store.collected.add(f"door-{door}", copies)
    size = (station.state_dir / "store.db").stat().st_size
    print(f"{each * options.doors:,} records, {size / 1e6:.0f} MB")
    station.start()
    for command in (
        "status",
        "log --door all --last 100",
        "log --door door-2 --since 2026-06-02 --until 2026-06-02",
        "log --door all --since 2026-06-02 --until 2026-06-02",
        "log --door all --user Ada",
        "log --door door-2 --outcome fault",  # nothing matches, so it reads a whole index
        "users show Ada",
        "users export Ada",
        "status --prometheus",
    ):
        start, spent = time.monotonic(), cpu_seconds(station)
        lines = station.run(*command.split()).stdout.count("\n")
        taken, spent = time.monotonic() - start, cpu_seconds(station) - spent
        print(f"{command:58} {taken:7.2f} s, {spent:.2f} s of CPU, {lines:,} lines")
    with timed("the call log.history, one page of 100"):
        station.call("log.history", door="door-2", until="2026-06-02")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--doors", type=int, default=50)
    parser.add_argument("--records", type=int, default=100_000, help="to deliver")
    parser.add_argument("--stored", type=int, default=1_000_000, help="records to search")
    parser.add_argument("--only", choices=["delivery", "queries"])
    options = parser.parse_args()
    for trial in (delivery, queries):
        if options.only in (None, trial.__name__):
            with tempfile.TemporaryDirectory() as folder, ExitStack() as cleanup:
                trial(Path(folder), cleanup, options)


if __name__ == "__main__":
    main()
