"""Takes an enrolment's captures, from files or from the camera."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from retinagate.access.enrolment import EnrolmentRefused, Labelled
from retinagate.access.person import Capture
from retinagate.control.protocol import Caller
from retinagate.door.frames import fingerprint
from retinagate.door.matcher import same_eye
from retinagate.door.session import CameraSession
from retinagate.errors import UnusableImage, UsageError
from retinagate.recognition.extraction import extract
from retinagate.recognition.gallery import index_codes
from retinagate.recognition.picture.images import Array, read_open_image
from retinagate.recognition.quality import require_enrolment_quality
from retinagate.recognition.template import Template

SPACING = 0.7  # s between live captures, so that they differ as two visits will
TEST_TRIES = 3


@dataclass(frozen=True)
class Shot(Labelled[Template]):
    picture: bytes

    @property
    def capture(self) -> Capture:
        return Capture(self.template.to_bytes(), index_codes(self.template), self.picture)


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


def shot_of(label: str, image: Array) -> Shot:
    shot = Shot(label, extract(image), fingerprint(image))
    require_enrolment_quality(shot.template)
    return shot


def from_files(caller: Caller, labels: Sequence[str]) -> list[Shot]:
    shots = {}
    for label, image in sent_images(caller, labels):
        with naming(label):
            shot = shot_of(label, image)
        shots[shot.picture] = shot  # the same picture twice is one capture
    return list(shots.values())


def from_camera(session: CameraSession, count: int, check: Callable[[Sequence[Shot]], None]) -> list[Shot]:
    """`check` sees each capture at once, so that a refusal spares the person the rest."""
    shots: list[Shot] = []

    def keep(template: Template, image: Array) -> None:
        require_enrolment_quality(template)
        shots.append(Shot(f"capture {len(shots) + 1}", template, _require_new(image, shots)))
        check(shots[-1:])

    for number in range(1, count + 1):
        prompt = "blink, then hold still." if shots else "look into the camera and hold still."
        session.say(f"Capture {number} of {count}: {prompt}")
        session.capture(SPACING if shots else 0.0, keep)
    return shots


def test_capture(session: CameraSession, shots: Sequence[Shot]) -> list[bytes]:
    """A further picture must match, as it will have to at the door. Returns the tried fingerprints."""
    tries: list[Shot] = []

    def keep(template: Template, image: Array) -> None:
        tries.append(Shot("test", template, _require_new(image, [*shots, *tries])))

    for _ in range(TEST_TRIES):
        session.say(
            "That did not match. Once more." if tries else "Test capture: look into the camera again."
        )
        session.capture(SPACING, keep)
        if any(same_eye(shot.template, tries[-1].template) for shot in shots):
            return [each.picture for each in tries]
    raise EnrolmentRefused("The test capture did not match, so nothing was saved. Enrol again.")


def _require_new(image: Array, earlier: Sequence[Shot]) -> bytes:
    picture = fingerprint(image)
    if any(shot.picture == picture for shot in earlier):
        raise UnusableImage("That is the same picture again. Take a new one.", "poor_quality")
    return picture
