"""The running daemon's latency, memory and start: python -m benchmarks.daemon DATA

The probes are real: second captures of the DeepDRiD test eyes, whose first captures are enrolled. The rest
of each gallery is synthetic. Every user has two templates.
"""

import argparse
import itertools
import os
import queue
import re
import socket
import statistics
import tempfile
import time
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path

import cv2
import numpy as np

from benchmarks.data import open_store, populate
from benchmarks.galleries import synthetic_templates
from retinagate.access.person import Capture, Person
from retinagate.door.matcher import Matcher
from retinagate.errors import UnusableImage
from retinagate.recognition.extraction import extract
from retinagate.recognition.gallery import index_codes
from retinagate.recognition.picture.images import read_image
from retinagate.recognition.rates import DEFAULT_FALSE_ACCEPT_RATE
from tests.support.box import Box
from tests.support.broker import Mosquitto, Subscriber

DISTINCT = 10_000  # synthetic templates; a larger gallery repeats them
PAUSE = 0.1  # s between two people; the latency is that of a door at rest


def stored(template):
    return template.to_bytes(), index_codes(template)


def pairs(folder):
    return [captures for eye in sorted(folder.glob("*/*")) if len(captures := sorted(eye.iterdir())) == 2]


def filler(data, count):
    real = []
    for first, _ in pairs(data / "identity/train/deepdrid"):
        with suppress(UnusableImage):
            real.append(extract(first))
    return [stored(template) for template in synthetic_templates(real, min(count, DISTINCT))]


def fill(box, data, users):
    """Returns the probes of the eyes that are enrolled."""
    probes = []
    with open_store(box) as store:
        with store.transaction():
            for first, second in pairs(data / "identity/test/deepdrid"):
                with suppress(UnusableImage):
                    capture = Capture(*stored(extract(first)), os.urandom(16))
                    store.people.add(Person(f"Probe {len(probes)}", datetime.now(UTC)), [capture] * 2)
                    probes.append(second)
        populate(store, users - len(probes), filler(data, 2 * users))
    return probes


class Rig:
    """A broker, a filled box, and a subscriber that notes when each decision arrives."""

    def __init__(self, cleanup, data, users):
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="retinagate-bench-")))
        broker = Mosquitto(folder / "broker").start()
        cleanup.callback(broker.stop)
        self.box = Box(folder / "door", broker=broker)
        cleanup.callback(self.box.kill)
        self.probes = fill(self.box, data, users)
        self._arrivals = queue.SimpleQueue()
        subscriber = Subscriber(broker.port, f"{self.box.topic}/decision")
        cleanup.callback(subscriber.close)
        subscriber.client.on_message = lambda _client, _data, message: self._arrivals.put(
            (time.perf_counter(), b'"granted"' in message.payload)
        )

    def start(self):
        """Seconds from the new process to its word to systemd."""
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.bind(address := str(self.box.folder / "notify"))
            systemd.settimeout(600)
            began = time.perf_counter()
            self.box.start(env={"NOTIFY_SOCKET": address}, wait=False)
            while systemd.recv(100) != b"READY=1":
                pass
            took = time.perf_counter() - began
        Path(address).unlink()
        self.box.wait_online()
        return took

    def present(self, picture):
        """Seconds from the file's arrival to the subscriber's decision, and whether it was a grant."""
        draft = self.box.folder / "draft"
        draft.write_bytes(picture)
        began = time.perf_counter()
        draft.rename(self.box.spool / "picture.jpg")
        arrived, granted = self._arrivals.get(timeout=60)
        return arrived - began, granted

    def memory(self, field="VmRSS"):
        """MB."""
        status = Path(f"/proc/{self.box.process.pid}/status").read_text()
        return int(re.search(rf"{field}:\s+(\d+)", status)[1]) * 1024 / 1e6


def bare_steps(rig):
    """Decode, extraction and search of each probe in this process; and the probes that match."""
    times, matching = [], []
    with open_store(rig.box) as store:
        matcher = Matcher(store.people, DEFAULT_FALSE_ACCEPT_RATE)
        for path in rig.probes:
            with suppress(UnusableImage):
                began = time.perf_counter()
                hit = matcher.identify(extract(read_image(path)))
                times.append(time.perf_counter() - began)
                matching += [path] if hit else []
    return times, matching


def variants(paths):
    """Endless pictures, none a replay; every third is mirrored, and so a stranger."""
    images, chance = [cv2.imread(str(path)) for path in paths], np.random.default_rng(0)
    for number, image in enumerate(itertools.cycle(images)):
        picture = image[:, ::-1].copy() if number % 3 == 2 else image.copy()
        picture[240:256, 240:256] ^= chance.integers(0, 8, (16, 16, 3), np.uint8)
        yield cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes()


def thousand_users(data, attempts):
    with ExitStack() as cleanup:
        rig = Rig(cleanup, data, 1000)
        bare, matching = bare_steps(rig)
        starts = [rig.start()]
        for _ in range(2):
            rig.box.stop()
            starts.append(rig.start())
        print(f"1,000 users: start to ready {statistics.median(starts):.2f} s, {rig.memory():.0f} MB at rest")

        latencies = []
        for path in rig.probes:
            time.sleep(PAUSE)
            latencies.append(rig.present(path.read_bytes())[0])
        middle, late = np.percentile(latencies, [50, 95]) * 1000
        alone = statistics.median(bare) * 1000
        print(f"  decode, extraction and search alone: median {alone:.1f} ms")
        print(f"  spool to subscriber: median {middle:.1f} ms, p95 {late:.1f} ms ({late / alone:.2f} times)")

        granted = 0
        for number, picture in enumerate(itertools.islice(variants(matching), attempts), 1):
            granted += rig.present(picture)[1]
            if number % (attempts // 10) == 0:
                print(
                    f"  after {number:6,} attempts, {granted:5,} granted: {rig.memory():.1f} MB", flush=True
                )
        print(f"  peak {rig.memory('VmHWM'):.0f} MB")

        for path in sorted((data / "identity/test/grape").glob("*/*/*"))[:20]:
            rig.present(path.read_bytes())
        print(f"  after 20 GRAPE pictures: {rig.memory():.0f} MB, peak {rig.memory('VmHWM'):.0f} MB")
        rig.present(cv2.imencode(".jpg", cv2.resize(cv2.imread(str(path)), (5000, 5000)))[1].tobytes())
        time.sleep(1)
        print(f"  after 25 megapixels: {rig.memory():.0f} MB, peak {rig.memory('VmHWM'):.0f} MB")


def largest_gallery(data):
    with ExitStack() as cleanup:
        rig = Rig(cleanup, data, 50_000)
        print(f"100,000 templates: start to ready {rig.start():.1f} s, {rig.memory():.0f} MB at rest")
        results = [rig.present(path.read_bytes()) for path in rig.probes[:50]]
        middle = statistics.median(seconds for seconds, _ in results) * 1000
        print(
            f"  spool to subscriber: median {middle:.0f} ms; {sum(each for _, each in results)} of 50 granted"
        )
        print(f"  peak {rig.memory('VmHWM'):.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--attempts", type=int, default=10_000, help="for the memory's drift; 0 leaves it out"
    )
    parser.add_argument("--small", action="store_true", help="leave out the 100,000 templates (3 GB of disk)")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    thousand_users(options.data, options.attempts)
    if not options.small:
        largest_gallery(options.data)


if __name__ == "__main__":
    main()
