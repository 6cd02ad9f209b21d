"""An enrolment at the camera guides the eye through several gazes, and keeps only what moved with it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from retinagate.access.decision import Reason
from retinagate.access.enrolment import EnrolmentRefused, check_one_eye
from retinagate.control.enrolling import Shot
from retinagate.door.matcher import same_eye
from retinagate.door.preview import quality_of
from retinagate.door.session import CameraSession
from retinagate.door.sight import Examined
from retinagate.errors import UnusableImage
from retinagate.hardware.camera.frame import Frame
from retinagate.recognition.gaze import gaze_shift, keep_what_moved
from retinagate.recognition.quality import require_enrolment_quality
from retinagate.recognition.template import Template

SPACING = 0.7  # s between live captures, in which the person reads the prompt
PATIENCE = 2.5  # s after a prompt, from which the least that will do is taken
WIDE, LEAST = 0.03, 0.01  # shifts in widths of the field: past any vessel's width, and past any doubt
CLEARING = 1.03  # while each view is this much clearer than the last, the eye is still lining up
TEST_TRIES = 3
GAZES = ("ahead", "left", "right", "up", "down")
NOTHING_MOVED = "The picture has not moved. Look a little to one side, and keep your head still."


class GuidedEnrolment:
    """A spool or a recording cannot follow prompts, so its pictures are taken as files are."""

    def __init__(self, session: CameraSession, count: int) -> None:
        self._session, self._count = session, count
        self._shots: list[Shot] = []
        self.tests: list[Shot] = []

    def run(self, check: Callable[[Sequence[Shot]], None]) -> list[Shot]:
        """`check` sees each capture at once, so that a refusal spares the person the rest."""
        for number in range(1, self._count + 1):
            shot = self._take(f"Capture {number} of {self._count}", number - 1, moves=number > 1)
            self._shots.append(replace(shot, label=f"capture {number}"))
            self._session.say(f"Taken, with a quality of {quality_of(shot.template.clarity)} out of 100.")
            check(self._shots[-1:])
        check_one_eye(self._shots, same_eye)
        alone = self._count == 1  # then only the test can show what moves
        for _ in range(TEST_TRIES):
            title = "That did not match. Once more" if self.tests else "Test capture"
            self.tests.append(test := self._take(title, int(alone), moves=alone))
            if kept := self._tested(test.template, [test] if alone else self._shots):
                return kept
        raise EnrolmentRefused("The test capture did not match, so nothing was saved. Enrol again.")

    def _tested(self, test: Template, others: Sequence[Shot]) -> list[Shot]:
        """The captures as they will be stored, if a further picture matches them as it must at the door."""
        shots = self._shots
        if self._session.is_live:
            templates = [_what_moved(shot.template, [each.template for each in others]) for shot in shots]
            shots = [
                replace(shot, template=kept) for shot, kept in zip(shots, templates, strict=True) if kept
            ]
        return shots if any(same_eye(shot.template, test) for shot in shots) else []

    def _take(self, title: str, turn: int, moves: bool) -> Shot:
        session, taken, is_test = self._session, list[Examined](), len(self._shots) == self._count
        gaze = "light" if session.light(turn) else GAZES[turn % len(GAZES)] if session.is_live else "ahead"
        prompt = f"{title}: {_prompt(gaze)}"
        session.report(
            "progress", taken=len(self._shots), of=self._count, test=is_test, gaze=gaze, text=prompt
        )
        session.say(prompt)
        patient_until = time.monotonic() + PATIENCE if session.is_live else 0.0

        def keep(sight: Examined, frame: Frame) -> bool:
            assert sight.template, "only usable eyes are offered"
            is_patient = session.is_live and frame.taken < patient_until
            if sight.trouble and is_patient:
                raise UnusableImage(sight.advice, sight.trouble)
            if not is_test:
                require_enrolment_quality(sight.template)
            if any(shot.picture == sight.picture for shot in (*self._shots, *self.tests)):
                raise UnusableImage("That is the same picture again. Take a new one.", Reason.POOR_QUALITY)
            if moves and session.is_live:
                self._require_new_gaze(sight.template, is_patient)
            is_clearing = all(sight.clarity > CLEARING * each.clarity for each in taken)
            taken.append(sight)
            return is_clearing and is_patient

        session.capture(SPACING if self._shots else 0.0, keep)
        best = max(taken, key=lambda sight: sight.clarity)
        best.teach(session.lens)  # so that a new box knows its lens after its first enrolments
        assert best.template
        return Shot(title, best.template, best.picture)

    def _require_new_gaze(self, template: Template, is_patient: bool) -> None:
        """In the end an eye that matches none of the captures is taken too, and refused with its reason."""
        shifts = [_distance(shot.template, template) for shot in self._shots]
        known = [shift for shift in shifts if shift is not None]
        if is_patient and not known:
            raise UnusableImage("Use the same eye, and look less far to the side.", Reason.POOR_QUALITY)
        if known and (min(known) < WIDE if is_patient else max(known) < LEAST):
            advice = NOTHING_MOVED if max(known) < LEAST else "Look a little further."
            raise UnusableImage(advice, Reason.POOR_QUALITY)


def _prompt(gaze: str) -> str:
    if gaze in ("ahead", "light"):
        return "look into the camera" + (", at the light." if gaze == "light" else " and hold still.")
    return f"look a little {gaze if gaze in ('up', 'down') else f'to the {gaze}'}, and keep your head still."


def _distance(before: Template, after: Template) -> float | None:
    return None if (shift := gaze_shift(before, after)) is None else abs(shift)


def _what_moved(template: Template, others: Sequence[Template]) -> Template | None:
    """A gaze that is near vouches for the dirt too, so it is asked only if there is no other."""
    distances = [(_distance(template, other) or 0, other) for other in others if other is not template]
    wide, near = ([other for shift, other in distances if shift >= least] for least in (WIDE, LEAST))
    return keep_what_moved(template, wide or near)
