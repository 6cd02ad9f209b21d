"""Holds a match back until that very eye has followed the fixation lights."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace

from retinagate.access import challenge
from retinagate.access.attempt import Finding
from retinagate.access.decision import Reason
from retinagate.access.hint import Hint
from retinagate.door.sight import Examined
from retinagate.hardware.gpio.fixation import FixationLights
from retinagate.recognition.gaze import locate
from retinagate.recognition.template import Template

LINING_UP = 2.0  # s for which the lights wait for a good view: a match may come before one
# The score at which a frame counts. One other eye in 10,000 reaches it, and a weak eye keeps it at each gaze.
FOLLOWING = 4.0

_random = secrets.SystemRandom()


@dataclass(frozen=True)
class Challenger:
    lights: FixationLights
    enrolled_eye: Callable[[str, Template], Template | None]  # a person's template that is most like a probe


class GazeChallenge:
    """It follows the enrolled template. The probe may show a picture of that eye and another eye as well."""

    def __init__(self, match: Finding, probe: Template, challenger: Challenger, now: float) -> None:
        assert match.person_id
        self._match, self._lights, self._origin = match, challenger.lights, probe.placement
        self._eye = challenger.enrolled_eye(match.person_id, probe)  # None if it has just been erased
        self._patient_until = now + LINING_UP
        self._cues: list[challenge.Cue] = []
        self._track: list[challenge.Glimpse] = []
        self.ends = self._patient_until + challenge.DURATION
        self.hint = Hint.HOLD_STILL

    def observe(self, sight: Examined, now: float) -> None:
        if not self._cues:
            self.hint = sight.hint or self.hint
        if self._eye is None or sight.template is None:
            return
        if (place := locate(self._eye, sight.template, self._origin, FOLLOWING)) is None:
            return
        if not self._cues and (sight.trouble is None or now >= self._patient_until):
            self._begin(now)
        if self._cues:
            self._track.append(challenge.Glimpse(now, place))

    def finding(self, now: float) -> Finding:
        if now >= self.ends and challenge.followed(self._cues, self._track):
            return self._match
        return replace(self._match, reason=Reason.GAZE_NOT_FOLLOWED, hint=Hint.FOLLOW_LIGHT, failed=True)

    def _begin(self, now: float) -> None:
        self._cues = challenge.draw_cues(self._lights.count, self._lights.lit(now), now, _random)
        self.ends, self.hint = now + challenge.DURATION, Hint.FOLLOW_LIGHT
        self._lights.play(self._cues)
