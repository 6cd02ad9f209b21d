"""CPU time on one thread, beside the peer's: python -m benchmarks.recognition DATA PEER"""

import argparse
import os
import subprocess
import time
from collections import defaultdict
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import mean

import cv2
import numpy as np

import retinagate
from benchmarks.galleries import synthetic_templates
from retinagate import Template, UnusableImage
from retinagate.evaluation.dataset import find_captures, genuine_pairs
from retinagate.evaluation.simulation import move
from retinagate.evaluation.workers import Workers
from retinagate.recognition import extraction
from retinagate.recognition.gallery import index_codes
from retinagate.recognition.picture.images import read_image
from retinagate.recognition.rates import threshold
from retinagate.recognition.runtime import warm_up

PAIRS = 20  # of each set
BATCH = 500  # synthetic templates to a task
STEPS = (
    "find_field_of_view",
    "take_view",
    "correct_bias",
    "find_lines",
    "network_planes",
    "recognise_vessels",
)
STEPS += ("find_tree", "draw_map", "measure_light", "measure_quality")


def timed(work, *arguments):
    """CPU milliseconds, and the result: None for a refusal."""
    result, began = None, time.process_time()
    with suppress(UnusableImage):
        result = work(*arguments)
    return 1000 * (time.process_time() - began), result


def decide(stored, frame):
    """As the daemon does it: the enrolled template comes from its stored bytes."""
    return retinagate.compare(Template.from_bytes(stored), retinagate.extract(frame))


def against_peer(data, python):
    """The two take turns, pair by pair, so that a busy moment slows both. Returns the peer's quicker mean."""
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command, peer_means = [python, Path(__file__).with_name("peer.py")], []
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=one_thread
    ) as peer:
        for name in "deepdrid", "grape":
            captures = find_captures(data / "identity/test" / name)
            pairs, times = genuine_pairs(captures), defaultdict(list)
            for a, b in pairs[:: len(pairs) // PAIRS][:PAIRS]:
                enrolled, frame = timed(retinagate.extract, captures[a].path)[1], read_image(captures[b].path)
                if enrolled is None:
                    continue
                print(captures[a].path, captures[b].path, sep="\t", file=peer.stdin, flush=True)
                times["peer"].append(1000 * float(peer.stdout.readline()))
                stranger = read_image(captures[a - len(captures) // 2].path)
                times["stranger"].append(timed(decide, enrolled.to_bytes(), stranger)[0])
                times["known eye"].append(timed(decide, enrolled.to_bytes(), frame)[0])
            peer_means.append(mean(times.pop("peer")))
            ours = (
                f"{who} {mean(ms):.1f} ms, {peer_means[-1] / mean(ms):.0f} times" for who, ms in times.items()
            )
            print(f"{name}: peer {peer_means[-1]:.0f} ms;", "; ".join(ours), flush=True)
    return min(peer_means)


def each_step(data):
    times, originals = defaultdict(list), {name: getattr(extraction, name) for name in STEPS}

    def step(name, *arguments):
        ms, result = timed(originals[name], *arguments)
        times[name].append(ms)
        return result

    for name in "deepdrid", "grape":
        times.clear()
        vars(extraction).update({name: partial(step, name) for name in STEPS})
        for capture in find_captures(data / "identity/test" / name)[:40]:
            ms, frame = timed(read_image, capture.path)
            times["decode"].append(ms)
            ms, template = timed(retinagate.extract, frame)
            times["extract"].append(ms)
            if template:
                times["keypoints"].append(timed(lambda one: one.keypoints.descriptors, template)[0])
        vars(extraction).update(originals)
        noise = np.random.default_rng(0).integers(0, 256, frame.shape, np.uint8)
        for label, empty in ("black frame", frame * 0), ("noise", noise):
            times[label] = [timed(retinagate.extract, empty)[0] for _ in range(20)]
        print(f"{name}:", ", ".join(f"{label} {mean(ms):.2f}" for label, ms in times.items()), "ms")
    huge = cv2.resize(frame, (5000, 5000))
    print(f"25 megapixels: extract {timed(retinagate.extract, huge)[0]:.0f} ms,", end=" ")
    print(f"segment_vessels {timed(retinagate.segment_vessels, huge)[0]:.0f} ms", flush=True)


def filler(task):
    seed, sources = task
    made = synthetic_templates([Template.from_bytes(one) for one in sources], BATCH, seed)
    return [(index_codes(template), template.to_bytes()) for template in made]


def search(data, peer_ms, sizes, workers):
    """Each test eye is enrolled from its first capture. Strangers and filler are different train eyes."""
    captures = find_captures(data / "identity/test")
    gallery, enrolled, probes = retinagate.Gallery(), {}, []
    for capture, stored in zip(captures, workers.extract([one.path for one in captures]), strict=True):
        if capture.eye in enrolled:
            probes.append((capture, stored))
            continue
        enrolled[capture.eye] = stored
        if type(stored) is bytes:
            gallery.add(capture.eye, Template.from_bytes(stored))
    grape = [capture for capture, _ in probes if capture.set.name == "grape"]
    turns = (partial(move, degrees=degrees) for degrees in (-20, 20))
    tilted = [
        pair
        for turn in turns
        for pair in zip(grape, workers.extract([one.path for one in grape], turn), strict=True)
    ]
    train = workers.extract([one.path for one in find_captures(data / "identity/train")])
    train = [one for one in train if type(one) is bytes]
    strangers, sources = train[:100], train[100:]
    largest = max(len(one) + len(index_codes(Template.from_bytes(one))) for one in train)
    print(f"stored template with its index codes: at most {largest / 1000:.1f} kB")
    for size in sizes:
        tasks = [
            (at, np.roll(np.array(sources, object), at)[:BATCH]) for at in range(len(gallery), size, BATCH)
        ]
        for batch in workers.map("Filling", filler, tasks):
            for codes, stored in batch[: size - len(gallery)]:
                gallery.add_stored(len(gallery), codes, partial(Template.from_bytes, stored))
        search_once(gallery, enrolled, probes, strangers, peer_ms)
        search_tilted(gallery, enrolled, tilted)
    print(f"add {timed(gallery.add, 'new', Template.from_bytes(train[0]))[0]:.1f} ms,", end=" ")
    print(f"remove {timed(gallery.remove, 'new')[0]:.1f} ms")


def search_once(gallery, enrolled, probes, strangers, peer_ms):
    """Comparing with every template would find a probe's own eye exactly when `compare` passes that pair."""
    times, counts = defaultdict(list), defaultdict(int)
    for capture, stored in probes:
        hit, own = None, enrolled[capture.eye]
        if type(stored) is bytes:
            ms, hit = timed(gallery.identify, Template.from_bytes(stored))
            times["known eye"].append(ms)
            counts["taken for another"] += bool(hit and hit.id != capture.eye)
            pair = type(own) is bytes and retinagate.compare(*map(Template.from_bytes, (own, stored)))
            if pair and pair.score >= threshold(templates=len(gallery)):
                counts["matches to find"] += 1
                counts["lost by the search"] += hit is None
        counts[f"{capture.set.name} probes"] += 1
        counts[f"{capture.set.name} missed"] += hit is None
    for stored in strangers:
        ms, hit = timed(gallery.identify, Template.from_bytes(stored))
        times["stranger"].append(ms)
        counts["strangers admitted"] += hit is not None
    speeds = (f"{who} {mean(ms):.1f} ms, 1/{peer_ms / mean(ms):.0f} of the peer" for who, ms in times.items())
    print(f"{len(gallery):,} templates:", "; ".join(speeds), dict(counts), flush=True)


def search_tilted(gallery, enrolled, tilted):
    usable = [
        (capture, stored)
        for capture, stored in tilted
        if type(stored) is type(enrolled[capture.eye]) is bytes
    ]
    matches = found = 0
    for capture, stored in usable:
        own, probe = Template.from_bytes(enrolled[capture.eye]), Template.from_bytes(stored)
        matches += retinagate.compare(own, probe).score >= threshold(templates=len(gallery))
        found += bool((hit := gallery.identify(probe)) and hit.id == capture.eye)
    print(f"  GRAPE tilted by 20 degrees: {len(tilted)} probes, {matches} match, {found} found", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("peer", help="the Python of an environment with retinalysis-registration")
    parser.add_argument("--sizes", type=int, nargs="*", default=[1_000, 10_000, 100_000])
    arguments = parser.parse_args()
    warm_up()
    each_step(arguments.data)
    peer_ms = against_peer(arguments.data, arguments.peer)
    with Workers() as workers:
        search(arguments.data, peer_ms, arguments.sizes, workers)
