"""A simulated gaze, with drift, saccades and blinks. Places are complex, in widths of the camera's field."""

import cmath
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Self

REACTION = 0.17, 0.25  # s; the range of people's median delay before a saccade
REACTION_SPREAD = 0.15  # of its logarithm, within one person
SACCADE = 0.04  # s
CORRECTION = 0.15  # s after a saccade, which falls up to a tenth short
DRIFT, MICROSACCADE = 0.003, 0.008
BLINKS = 0.2  # a second
BLINK = 0.1, 0.3  # s
HAND_REACTION, STROKE = (0.22, 0.32), (0.25, 0.5)  # s, for an aimed movement of the hand


class Gaze:
    """Times count from the eye's arrival."""

    def __init__(self, random: Random, place: complex = 0) -> None:
        self._random, self._start, self._target = random, place, place
        self._reaction = random.uniform(*REACTION)
        self._jumps: list[tuple[float, complex]] = []
        self._drift = [(random.uniform(0.5, 3), self._any_way(DRIFT / 2)) for _ in range(3)]
        self._flicks = [self._any_way(MICROSACCADE / 2) for _ in range(16)]
        self._blinks = [(random.expovariate(BLINKS), random.uniform(*BLINK))]

    def look_at(self, target: complex, now: float) -> None:
        begins = now + self._reaction * self._random.lognormvariate(0, REACTION_SPREAD)
        way, share = target - self._target, self._random.uniform(0.9, 1)
        self._jumps += [(begins, way * share), (begins + CORRECTION, way * (1 - share))]
        self._target = target

    def at(self, now: float) -> complex:
        jumped = sum(way * min(max((now - begins) / SACCADE, 0), 1) for begins, way in self._jumps)
        drifted = sum(way * math.sin(speed * now) for speed, way in self._drift)
        return self._start + jumped + drifted + self._flicks[int(now * 1.3) % len(self._flicks)]

    def is_blinking(self, now: float) -> bool:
        while (last := self._blinks[-1][0]) < now:
            self._blinks.append((last + 1 + self._random.expovariate(BLINKS), self._random.uniform(*BLINK)))
        return any(0 <= now - begins < length for begins, length in self._blinks)

    def _any_way(self, length: float) -> complex:
        return cmath.rect(length, self._random.uniform(0, math.tau))


@dataclass(frozen=True)
class Hand:
    """A picture that is moved by hand, in smooth strokes."""

    strokes: list[tuple[float, float, complex]]  # when each begins, how long it takes, and its way

    @classmethod
    def through(cls, places: Sequence[complex], random: Random) -> Self:
        """With a pause before each stroke."""
        strokes, now = [], 0.0
        for here, there in itertools.pairwise(places):
            now += random.uniform(0, 0.6)
            strokes.append((now, length := random.uniform(*STROKE), there - here))
            now += length
        return cls(strokes)

    @classmethod
    def following(cls, targets: Sequence[tuple[float, complex]], random: Random) -> Self:
        """It sets off for each target when it has seen it, and lands exactly."""
        reaction = random.uniform(*HAND_REACTION)
        return cls(
            [
                (
                    now + reaction * random.lognormvariate(0, REACTION_SPREAD),
                    random.uniform(*STROKE),
                    there - here,
                )
                for (_, here), (now, there) in itertools.pairwise(targets)
            ]
        )

    def at(self, now: float) -> complex:
        return sum(way * _least_jerk((now - begins) / length) for begins, length, way in self.strokes) + 0j


def _least_jerk(time: float) -> float:
    time = min(max(time, 0), 1)
    return time**3 * (10 - 15 * time + 6 * time**2)
