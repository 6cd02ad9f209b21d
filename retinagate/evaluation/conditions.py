"""The simulated cameras and mishaps under which recognition is trained and tested."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from retinagate.evaluation import simulation
from retinagate.evaluation.dirt import KINDS, LEVELS, Dirt
from retinagate.recognition.picture.images import Array

Change = Callable[[Array], Array]

TEST_SEED = 1000  # training draws its dirt from seeds below this


@dataclass(frozen=True)
class Condition:
    name: str
    change: Change | None = None
    both: bool = True  # False: the enrolled picture stays as it is, and only the probe changes


CLEAN = Condition("as taken")
NARROW = Condition("narrow infrared", simulation.narrow_infrared)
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


def dirty(seed: int) -> list[Condition]:
    """Each kind of dirt at each level, each in a pattern of its own."""
    patterns = [(kind, level) for kind in KINDS for level in range(len(LEVELS))]
    return [
        Condition(f"{kind}, {LEVELS[level]}", Dirt(kind, level, seed + n))
        for n, (kind, level) in enumerate(patterns)
    ]
