"""A simulated person's visit to the camera, from lining up to leaving."""

import math
from dataclasses import dataclass
from random import Random

from retinagate.evaluation.eye_movements import Gaze
from retinagate.evaluation.video import Pose
from retinagate.recognition.picture.images import Array

HABIT = 0.02  # the spread of where people look when they look ahead, in widths of the field
GAZES = {"ahead": 0j, "left": -0.05, "right": 0.05, "up": -0.05j, "down": 0.05j}
LIGHTS = (-0.05, 0.05, -0.06j, 0.06j)  # where each fixation light takes the retina
CRESCENT, OUT_OF_FOCUS = 0.2, 8.0  # the lit share, and the blur in px, at their worst


@dataclass(frozen=True)
class Manner:
    """Times are seconds from the arrival."""

    stays: float = 4.0
    crescent: float = 0  # for which the pupil's shadow leaves only a crescent
    lining_up: float = 0  # after that, in which the shadow and the blur clear
    blurred: tuple[float, float] = (0, 0)  # a span in which the eye is far out of focus

    @classmethod
    def any(cls, random: Random) -> "Manner":
        """A third begin with a crescent, and a tenth lose focus for up to 7 s before they leave."""
        crescent = random.uniform(0.3, 1.5) * (random.random() < 1 / 3)
        lining_up = random.uniform(0.2, 1.0)
        steady = crescent + lining_up + random.uniform(1.5, 2.5)
        blur = random.uniform(1, 7) * (random.random() < 0.1)
        return cls(steady + blur + bool(blur), crescent, lining_up, (steady, steady + blur))


class Visit:
    def __init__(self, retina: Array, seed: int, manner: Manner | None = None) -> None:
        random = Random(seed)
        self._retina, self.manner = retina, manner or Manner.any(random)
        self._tilt, self._towards = random.uniform(-6, 6), random.uniform(0, math.tau)
        self._habit = complex(random.gauss(0, HABIT), random.gauss(0, HABIT))
        self._gaze, self._target = Gaze(random, self._habit), 0j

    def look_at(self, target: complex, now: float) -> None:
        """One of GAZES or LIGHTS."""
        if target != self._target:
            self._target = target
            self._gaze.look_at(self._habit + target, now)

    def pose(self, now: float) -> Pose | None:
        manner = self.manner
        if not 0 <= now < manner.stays:
            return None
        amiss = min(max((manner.crescent + manner.lining_up - now) / (manner.lining_up or 1e-9), 0), 1)
        lit = 1 - (1 - CRESCENT) * amiss
        blur = OUT_OF_FOCUS if manner.blurred[0] <= now < manner.blurred[1] else 0
        blur = blur or (3 * amiss if now >= manner.crescent else 0)
        closed = self._gaze.is_blinking(now)
        return Pose(self._retina, self._gaze.at(now), self._tilt, lit, self._towards, blur, closed)
