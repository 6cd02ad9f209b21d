"""From a camera's frames to attempts; the door and those who borrow its camera share this."""

import time
from collections import deque
from dataclasses import dataclass, replace

from retinagate.access.attempt import MAX_FRAMES, Attempts, Finding
from retinagate.access.decision import Reason
from retinagate.access.hint import Hint
from retinagate.door.gaze_challenge import Challenger, GazeChallenge
from retinagate.door.matcher import same_eye
from retinagate.door.sight import Examined, examine
from retinagate.door.viewfinder import Glance, Viewfinder
from retinagate.hardware.camera.frame import Frame
from retinagate.recognition.lens import MOST_EYES, Lens
from retinagate.recognition.template import Template


@dataclass(frozen=True)
class Probe:
    """A new picture of an eye, to be compared with the enrolled ones."""

    template: Template
    picture: bytes  # the fingerprint of its pixels
    frames: int  # the most that its attempt may compare; the threshold tightens by this factor


@dataclass(frozen=True)
class Stay:
    """What the door can learn from, once an eye has gone."""

    best: Examined
    person_id: str | None = None


class FrameAttempts:
    """For each frame call `follow`, pass the result of any comparison to `note`, and call `finding_after`."""

    def __init__(self, lens: Lens, challenger: Challenger | None = None) -> None:
        self._lens, self._challenger = lens, challenger
        self._viewfinder = Viewfinder(lens)
        self._attempts = Attempts(same_eye)
        self._challenge: GazeChallenge | None = None
        self._stay: Stay | None = None
        self.sight: Examined | None = None  # of the newest frame, if it was examined
        self.stays: deque[Stay] = deque(maxlen=MOST_EYES)  # that are over; another thread may take them

    @property
    def present(self) -> bool:
        return self._attempts.present

    @property
    def undecided(self) -> bool:
        return self._attempts.undecided or self._challenge is not None

    @property
    def lingering(self) -> bool:
        return self._attempts.lingering and self._challenge is None

    @property
    def hint(self) -> Hint | None:
        return self._challenge.hint if self._challenge else self._attempts.hint

    def follow(self, frame: Frame) -> Probe | None:
        attempts, now, self.sight = self._attempts, frame.taken, None
        if self._challenge:  # it needs every frame
            attempts.same_again(now)
            self._challenge.observe(examine(frame, self._lens), now)
            return None
        started = time.monotonic()
        sight = self._viewfinder.look(frame, attempts.matched_nobody)
        if sight is Glance.NOBODY:
            attempts.nothing(now, busy=time.monotonic() - started)
            return None
        if sight is Glance.SAME_EYE:
            attempts.same_again(now)
            return None
        was_lingering, self.sight = attempts.lingering, sight
        # A spooled file has no better frame to wait for, so it counts as a good view if it is usable.
        is_due = attempts.see(replace(sight, trouble=None) if frame.single and sight.template else sight, now)
        if was_lingering and not attempts.lingering:
            self._end_stay()
        self._keep_if_best(sight)
        if is_due and sight.template:
            return Probe(sight.template, sight.picture, 1 if frame.single else MAX_FRAMES)
        return None

    def note(self, found: str | Reason | None) -> None:
        self._attempts.note(found)
        if self._stay and isinstance(found, str) and not isinstance(found, Reason):
            self._stay = replace(self._stay, person_id=found)

    def finding_after(self, frame: Frame) -> Finding | None:
        if frame.single:
            self._attempts.finish()
        if not self.present:
            self._end_stay()
        if self._challenge:
            return self._end_challenge(frame.taken) if frame.taken >= self._challenge.ends else None
        finding = self._attempts.take_finding()
        if finding and finding.reason is Reason.MATCH and self._challenger:
            assert self.sight and self.sight.template, "a match comes of the newest frame"
            self._challenge = GazeChallenge(finding, self.sight.template, self._challenger, frame.taken)
            self._challenge.observe(self.sight, frame.taken)
            return None
        return finding

    def finish(self, now: float) -> Finding | None:
        """There will be no more frames."""
        self._attempts.finish()
        return self._end_challenge(now) or self._attempts.take_finding()

    def blind(self, now: float) -> None:
        if self._challenge:
            self.abandon()
        self._attempts.blind(now)

    def abandon(self) -> None:
        self._challenge = self._stay = None
        self._attempts.abandon()

    def dismiss(self, now: float) -> None:
        self.abandon()
        self._attempts.dismiss(now)

    def _end_challenge(self, now: float) -> Finding | None:
        ended, self._challenge = self._challenge, None
        return ended.finding(now) if ended else None

    def _keep_if_best(self, sight: Examined) -> None:
        if sight.shows_lens and not self._attempts.in_doubt:
            if self._stay is None:
                self._stay = Stay(sight)
            elif sight.clarity > self._stay.best.clarity:
                self._stay = replace(self._stay, best=sight)

    def _end_stay(self) -> None:
        if self._stay:
            self.stays.append(self._stay)
        self._stay = None
