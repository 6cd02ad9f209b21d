"""Holds a match back until that very eye has followed the fixation lights."""

import secrets
from dataclasses import replace

from retinagate.access import challenge
from retinagate.access.attempt import Finding
from retinagate.access.decision import Reason
from retinagate.access.hint import Hint
from retinagate.door.sight import Examined
from retinagate.hardware.gpio.fixation import FixationLights
from retinagate.recognition.gaze import gaze_shift
from retinagate.recognition.template import Template

LINING_UP = 2.0  # s for which the lights wait for a good view: a match may come before one

_random = secrets.SystemRandom()


class GazeChallenge:
    def __init__(self, match: Finding, eye: Template, lights: FixationLights, now: float) -> None:
        self._match, self._eye, self._lights = match, eye, lights
        self._patient_until = now + LINING_UP
        self._cues: list[challenge.Cue] = []
        self._track: list[challenge.Glimpse] = []
        self.ends = self._patient_until + challenge.DURATION
        self.hint = Hint.HOLD_STILL

    def observe(self, sight: Examined, now: float) -> None:
        if not self._cues:
            self.hint = sight.hint or self.hint
        if not sight.template or (place := gaze_shift(self._eye, sight.template)) is None:
            return
        if self._cues:
            self._track.append(challenge.Glimpse(now, place))
        elif sight.trouble is None or now >= self._patient_until:
            self._begin(sight.template, now)

    def finding(self, now: float) -> Finding:
        if now >= self.ends and challenge.followed(self._cues, self._track):
            return self._match
        return replace(self._match, reason=Reason.GAZE_NOT_FOLLOWED, hint=Hint.FOLLOW_LIGHT, failed=True)

    def _begin(self, eye: Template, now: float) -> None:
        self._cues = challenge.draw_cues(self._lights.count, self._lights.lit(now), now, _random)
        self._eye, self._track = eye, [challenge.Glimpse(now, 0)]
        self.ends, self.hint = now + challenge.DURATION, Hint.FOLLOW_LIGHT
        self._lights.play(self._cues)
