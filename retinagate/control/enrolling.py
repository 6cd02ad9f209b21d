"""An enrolment's captures, and how they are taken from files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

from retinagate.access.enrolment import Labelled
from retinagate.access.person import Capture
from retinagate.control.protocol import Caller
from retinagate.door.sight import fingerprint
from retinagate.errors import UnusableImage, UsageError
from retinagate.recognition.extraction import trace_view, view_of
from retinagate.recognition.gallery import index_codes
from retinagate.recognition.lens import Lens
from retinagate.recognition.model import shipped_model
from retinagate.recognition.picture.images import Array, as_frame, read_open_image
from retinagate.recognition.quality import require_enrolment_quality
from retinagate.recognition.stamp import stamped
from retinagate.recognition.template import Template


@dataclass(frozen=True)
class Shot(Labelled[Template]):
    picture: bytes

    def capture(self, moment: datetime) -> Capture:
        return Capture(stamped(self.template.to_bytes(), moment), index_codes(self.template), self.picture)


def dated(shots: Sequence[Shot]) -> list[Capture]:
    """The captures of one enrolment share their date."""
    now = datetime.now(UTC)
    return [shot.capture(now) for shot in shots]


def sent_images(caller: Caller, labels: Sequence[str]) -> Iterator[tuple[str, Array]]:
    """One at a time: a decoded picture can take 150 MB."""
    if len(labels) != len(caller.files):
        raise UsageError("Each label needs one attached file.")
    for label, file in zip(labels, caller.files, strict=True):
        with naming(label):
            image = read_open_image(file)
        yield label, image


@contextmanager
def naming(label: str) -> Iterator[None]:
    try:
        yield
    except UnusableImage as refusal:
        raise UnusableImage(f"{label}: {refusal.reason}", refusal.code) from None


def shot_of(label: str, image: Array, lens: Lens | None = None) -> Shot:
    """A file may come from the door's own camera, and then shows its lens pattern."""
    view = (lens or Lens()).clear(view_of(as_frame(image)))
    shot = Shot(label, trace_view(view, shipped_model().networks.vessels).template(), fingerprint(image))
    require_enrolment_quality(shot.template)
    return shot


def from_files(caller: Caller, labels: Sequence[str], lens: Lens) -> tuple[list[Shot], list[dict[str, str]]]:
    """The shots, and the weak pictures that were left out. If all are weak, the first is refused."""
    shots, left_out = {}, []
    for label, image in sent_images(caller, labels):
        try:
            shot = shot_of(label, image, lens)
        except UnusableImage as refusal:
            left_out.append({"label": label, "code": refusal.code, "reason": refusal.reason})
        else:
            shots[shot.picture] = shot  # the same picture twice is one capture
    for each in left_out[not shots :]:
        caller.say(f"Left out {each['label']}: {each['reason']}")
    if not shots:
        raise UnusableImage(f"{left_out[0]['label']}: {left_out[0]['reason']}", left_out[0]["code"])
    return list(shots.values()), left_out
