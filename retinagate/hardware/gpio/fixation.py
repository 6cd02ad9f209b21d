"""Which fixation light is on. One always is, so that the eye has somewhere to look."""

import math
from collections.abc import Sequence

from retinagate.access.challenge import Cue


class FixationLights:
    """Any thread may call `play`; the thread of the door's lines asks `lit` at each tick."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.cues: Sequence[Cue] = [Cue(-math.inf, 0)]

    def play(self, cues: Sequence[Cue]) -> None:
        """The first cue holds from now, and the last until the next call."""
        self.cues = cues

    def lit(self, now: float) -> int:
        first, *others = self.cues
        return next((cue.light for cue in reversed(others) if cue.time <= now), first.light)
