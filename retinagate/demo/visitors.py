"""The people who come to the demo's door while it is kept running."""

import itertools
import time
from pathlib import Path

from retinagate.demo.box import DemoDoor
from retinagate.door.display import LENT
from retinagate.errors import UnusableImage
from retinagate.evaluation.simulation import sample_eye
from retinagate.evaluation.video import retina_of
from retinagate.evaluation.visits import Manner, Visit
from retinagate.recognition.picture.images import Array, read_image, to_eight_bits

VOLUNTEERS = range(2, 8)  # sample eyes; the first two are Ada and the stranger
BRIEF = Manner(stays=3, crescent=0.5, lining_up=0.5)
PATIENT = Manner(stays=3600, crescent=1, lining_up=1)


class Visitors:
    """A picture that is put in `spool` pays a visit. A volunteer steps up whenever the camera is borrowed.

    One who has been enrolled then tries the door, and the next time another volunteer comes.
    """

    def __init__(self, door: DemoDoor) -> None:
        self._door, self.spool = door, door.folder / "spool"
        self.spool.mkdir(exist_ok=True)
        self._seeds = itertools.count(100)
        self._volunteers = itertools.cycle(VOLUNTEERS)
        self._volunteer = retina_of(sample_eye(next(self._volunteers)))
        self._is_lent = False
        self._enrolments: int | None = None  # on record when the volunteer stepped up

    def step(self) -> None:
        """Raises UnusableImage for a spooled file that shows no retina."""
        camera = self._door.camera
        while not self._door.notices.empty():
            is_lent = self._door.notices.get()["message"] == LENT.message
            if is_lent != self._is_lent:
                self._is_lent = is_lent
                camera.show(
                    Visit(self._volunteer, next(self._seeds), PATIENT) if is_lent else None, looks_around=True
                )
                self._enrolments = self._last_enrolment() if is_lent else self._enrolments
        if self._is_lent or not camera.is_free:
            return
        before, self._enrolments = self._enrolments, None
        if before is not None and self._last_enrolment() != before:
            self._visit(self._volunteer)
            self._volunteer = retina_of(sample_eye(next(self._volunteers)))
        elif file := min(filter(_is_written, self.spool.iterdir()), default=None):
            self._visit(_taken(file))

    def _visit(self, retina: Array) -> None:
        self._door.camera.show(Visit(retina, next(self._seeds), BRIEF))

    def _last_enrolment(self) -> int:
        records = self._door.call("log.read", kind="enrolled")["records"]
        return max((int(record["sequence"]) for record in records), default=0)


def _taken(file: Path) -> Array:
    try:
        return retina_of(to_eight_bits(read_image(file)))
    except UnusableImage as refusal:
        raise UnusableImage(f"{file.name}: {refusal.reason}", refusal.code) from None
    finally:
        file.unlink()


def _is_written(file: Path) -> bool:
    return file.is_file() and time.time() - file.stat().st_ctime > 0.2
