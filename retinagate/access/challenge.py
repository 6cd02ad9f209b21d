"""The gaze challenge: fixation lights take turns at random, and the retina must jump after each change.

Where the lights sit need not be known. Times are monotonic seconds, and places are complex numbers in widths
of the camera's field.
"""

import itertools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

DURATION = 2.9
LAST_CUE = 2.45  # leaves the eye time to land
CUES = (2, 3, 3, 3, 4, 4, 4, 5, 5)  # weighted so that no one rhythm is likelier to fit than another
SHORTEST_CUE = 0.3  # an eye cannot jump again much sooner
REACTION = 0.12, 0.36  # the limits of the mean delay, the camera's own included
UNEVENNESS = 0.16  # the most by which the delays may differ from their mean, as a root sum of squares
SACCADE_FRAMES, LONGEST_FRAME = 2.4, 0.1  # at most one frame shows a jump in flight; a hand needs more
BLINK = 0.5  # between the frames before and after the one jump that a blink may hide
SHORTEST_FIXATION = 0.06
LEAST_TRAVEL = 0.04  # between the two furthest places
STEADY = 0.25  # of that travel: a place this near is the same place


class Cue(NamedTuple):
    time: float
    light: int


class Glimpse(NamedTuple):
    time: float
    place: complex


@dataclass(frozen=True)
class _Fixation:
    began: float
    ended: float
    place: complex


def draw_cues(lights: int, lit: int, now: float, random: Random) -> list[Cue]:
    """The first cue is the light that is on already."""
    count = random.choice(CUES)
    slack = sorted(random.uniform(0, LAST_CUE - (count - 1) * SHORTEST_CUE) for _ in range(count))
    cues = [Cue(now, lit)]
    for number, wait in enumerate(slack):
        light = (cues[-1].light + random.randrange(1, lights)) % lights
        cues.append(Cue(now + wait + number * SHORTEST_CUE, light))
    return cues


def followed(cues: Sequence[Cue], track: Sequence[Glimpse]) -> bool:
    """`track` is where the retina was in each frame that showed it."""
    travel = max((abs(a.place - b.place) for a, b in itertools.combinations(track, 2)), default=0)
    if travel < LEAST_TRAVEL:
        return False
    fixations = _fixations(track, STEADY * travel)
    if len(fixations) != len(cues):
        return False
    # The first is left out, since the person may not have been looking at any light yet.
    for (one, at), (other, there) in itertools.combinations(zip(cues[1:], fixations[1:], strict=True), 2):
        if (one.light == other.light) != (abs(at.place - there.place) <= STEADY * travel):
            return False
    jumps = zip(cues[1:], fixations, fixations[1:], strict=False)
    delays = [(left.ended - cue.time, landed.began - cue.time) for cue, left, landed in jumps]
    frame_time = statistics.median(b.time - a.time for a, b in itertools.pairwise(track))
    return _are_reactions(delays, SACCADE_FRAMES * min(frame_time, LONGEST_FRAME))


def _fixations(track: Sequence[Glimpse], reach: float) -> list[_Fixation]:
    runs: list[list[Glimpse]] = []
    for glimpse in track:
        if runs and abs(glimpse.place - _middle(runs[-1])) <= reach:
            runs[-1].append(glimpse)
        else:
            runs.append([glimpse])
    fixations = [_Fixation(run[0].time, run[-1].time, _middle(run)) for run in runs]
    # A frame in mid-flight is none. The track's own ends cut the first and the last short.
    flights = [each for each in fixations[1:-1] if each.ended - each.began < SHORTEST_FIXATION]
    return [each for each in fixations if each not in flights]


def _middle(run: Sequence[Glimpse]) -> complex:
    return sum(glimpse.place for glimpse in run) / len(run)


def _are_reactions(jumps: Sequence[tuple[float, float]], longest: float) -> bool:
    """Each jump lies between two delays after its cue. An eye is quick, and about as quick each time."""
    *seen, (earliest, latest) = sorted(jumps, key=lambda jump: jump[1] - jump[0])
    if latest - earliest > BLINK or any(last - first > longest for first, last in seen):
        return False
    delays = [statistics.fmean(jump) for jump in seen]
    is_hidden = latest - earliest > longest
    delays.append(
        min(max(statistics.fmean(delays), earliest), latest) if is_hidden else (earliest + latest) / 2
    )
    mean = statistics.fmean(delays)
    return REACTION[0] <= mean <= REACTION[1] and sum((each - mean) ** 2 for each in delays) <= UNEVENNESS**2
