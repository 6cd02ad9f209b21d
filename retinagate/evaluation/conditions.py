"""The simulated cameras and mishaps under which recognition is tested."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from retinagate.evaluation import simulation
from retinagate.recognition.picture.images import Array, thumbnail

Change = Callable[[Array], Array]

SOFT_EDGE = 0.3  # radii of the field over which a soft shadow falls
PUPILS = (1.0, 30.0, -1.5)  # the shadow's edge curves around the light, is straight, or curves away


@dataclass(frozen=True)
class Condition:
    name: str
    change: Change | None = None
    both: bool = True  # False: the enrolled picture stays as it is, and only the probe changes


CLEAN = Condition("as taken")
NARROW = Condition("narrow infrared", simulation.narrow_infrared)
VIDEO = Condition("infrared video", simulation.infrared_video, both=False)
_PROBE_CHANGES: dict[str, Change] = {
    "turned -20 degrees": partial(simulation.move, degrees=-20),
    "turned +20 degrees": partial(simulation.move, degrees=20),
    "scaled 0.8": partial(simulation.magnify, scale=0.8),
    "scaled 1.25": partial(simulation.magnify, scale=1.25),
    "grey": simulation.grey,
    "half exposure": partial(simulation.expose, factor=0.5),
    "double exposure": partial(simulation.expose, factor=2),
    "a third in shadow": partial(simulation.shade, angle=0),
}
PROBES = [Condition(name, change, both=False) for name, change in _PROBE_CHANGES.items()]


def shadows(leaves: float) -> list[Condition]:
    """A pupil's shadow over the probe, with a hard and with a soft edge."""
    return [
        Condition(f"{name} shadow that leaves {leaves:.0%}", partial(_any_shadow, leaves, edge), both=False)
        for name, edge in (("hard", 0), ("soft", SOFT_EDGE))
    ]


def _any_shadow(leaves: float, edge: float, image: Array) -> Array:
    rng = np.random.default_rng(zlib.crc32(thumbnail(image, 32).tobytes()))
    return simulation.pupil_shadow(image, leaves, rng.uniform(0, 2 * np.pi), edge, rng.choice(PUPILS))
