"""Fills large galleries: real vessel maps, mirrored and bent until each is another eye."""

import itertools
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from retinagate.recognition.template import Template
from retinagate.recognition.vessels.vessel_map import SIDE

BEND = 5.0  # px, the standard deviation at each of 6 x 6 knots


def synthetic_templates(real: Sequence[Template], count: int, seed: int = 0) -> Iterator[Template]:
    rng = np.random.default_rng(seed)
    along = np.arange(SIDE) - SIDE / 2
    mirrored = (-along + 1j * along[:, None]).astype(np.complex64)
    for source in itertools.islice(itertools.cycle(real), count):
        turn = complex(np.exp(rng.uniform(-0.1, 0.1) + 1j * rng.uniform(-0.3, 0.3)))
        places = (mirrored * turn + SIDE / 2 * (1 + 1j)).view(np.float32).reshape(SIDE, SIDE, 2)
        knots = rng.normal(0, BEND, (6, 6, 2)).astype(np.float32)
        places += cv2.resize(knots, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
        plane = np.frombuffer(source.pixels, np.uint8).reshape(SIDE, SIDE)
        pixels = cv2.remap(plane, places, None, cv2.INTER_NEAREST)
        yield Template(pixels.tobytes(), source.clarity, source.placement)
