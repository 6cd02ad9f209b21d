import cv2
import numpy as np
import pytest
import skimage.data
from matplotlib.cbook import get_sample_data

import retinagate
from retinagate import UnusableImage
from retinagate.evaluation.dirt import Dirt
from retinagate.evaluation.simulation import pupil_shadow
from retinagate.recognition.extraction import assess
from retinagate.recognition.picture.images import read_image
from retinagate.recognition.picture.presence import shows_eye
from retinagate.recognition.quality import require_enrolment_quality
from tests.support import eyes

NOISE = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)


def typed():
    page = np.full((700, 700, 3), 235, np.uint8)
    for line in range(12):
        cv2.putText(page, "Look into the camera, please", (20, 50 + 55 * line), 0, 1.3, (20, 20, 20), 2)
    return page


def colour_bars():
    colours = [[255 * (n >> bit & 1) for bit in (1, 2, 0)] for n in range(7, -1, -1)]
    bars = cv2.resize(np.array([colours], np.uint8), (640, 480), interpolation=cv2.INTER_NEAREST)
    return np.minimum(bars, typed()[:480, :640] + 20)


def through_aperture(image):
    aperture = cv2.circle(np.zeros((640, 640), np.uint8), (320, 320), 310, 1, cv2.FILLED)
    return (
        np.atleast_3d(cv2.resize(image, (640, 640)) * 1.0) * aperture[..., None] * [1, 0.55, 0.25]
    ).astype("u1")


SCENES = {
    "blank": lambda: np.full((480, 640, 3), 128, np.uint8),
    "noise": lambda: NOISE,
    "face": lambda: cv2.resize(skimage.data.astronaut()[40:220, 140:310], (640, 640)),
    "person": skimage.data.astronaut,
    "street": skimage.data.camera,
    "cat": skimage.data.chelsea,
    "wall": skimage.data.brick,
    "gravel": skimage.data.gravel,
    "page": lambda: cv2.resize(skimage.data.page(), (960, 480)),
    "handwriting": lambda: cv2.resize(skimage.data.text(), (800, 800)),
    "portrait": lambda: read_image(get_sample_data("grace_hopper.jpg", asfileobj=False)),
    "typed": typed,
    "colour bars": colour_bars,
}


@pytest.mark.parametrize("frame", [np.asarray, through_aperture])
@pytest.mark.parametrize("scene", SCENES)
def test_what_is_no_retina_is_refused(scene, frame):
    with pytest.raises(UnusableImage) as refusal:
        retinagate.extract(frame(SCENES[scene]()))
    assert refusal.value.code in ("no_retina", "no_vessels")


def test_empty_frames_are_turned_away_at_a_glance():
    assert not any(map(shows_eye, [eyes.blank(), NOISE, NOISE // 32, np.full((480, 640), 4095, np.uint16)]))
    assert shows_eye(eyes.blurred(0))


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda eye: cv2.GaussianBlur(eye, (0, 0), 12), "no_vessels"),
        (
            lambda eye: cv2.addWeighted(
                cv2.GaussianBlur(eye, (0, 0), 9), 0.4, (eye > 20) * np.uint8(90), 1, 0
            ),
            "no_vessels",
        ),
        (lambda eye: cv2.GaussianBlur(eye, (0, 0), 6) // 12, "too_dark"),
        (lambda eye: cv2.convertScaleAbs(eye, alpha=6), "too_bright"),
    ],
    ids=["defocus", "cataract", "dark", "bright"],
)
def test_a_retina_without_visible_vessels_says_what_to_do(spoil, code):
    assert assess(spoil(eyes.capture(0, seed=1))).refusal.code == code


@pytest.mark.parametrize("edge", [0, 0.3])
@pytest.mark.parametrize(("quarter_turns", "way"), list(enumerate(["left", "up", "right", "down"])))
def test_a_crescent_is_told_the_way_to_move(quarter_turns, way, edge):
    with pytest.raises(UnusableImage, match=f"Move {way} "):
        retinagate.extract(pupil_shadow(eyes.capture(0, seed=1), 0.2, quarter_turns * np.pi / 2, edge))


def test_a_retina_that_is_mostly_in_shadow_matches_but_is_not_enrolled(templates):
    probe = retinagate.extract(pupil_shadow(eyes.capture(0, seed=1), 0.42, np.pi))
    assert [retinagate.compare(enrolled, probe).match for enrolled in templates[:2]] == [True, False]
    with pytest.raises(UnusableImage, match="Centre the eye"):
        require_enrolment_quality(probe)


def test_enrolment_is_stricter_than_the_door():
    eye, film = eyes.capture(0, seed=1), Dirt("dust film", level=2, seed=1)
    verdicts = []
    for share in np.linspace(1, 0.1, 19):  # of the vessels' contrast that a haze leaves
        try:
            hazy = cv2.addWeighted(eye, share, cv2.GaussianBlur(eye, (0, 0), 25), 1 - share, 0)
            require_enrolment_quality(retinagate.extract(film(hazy)))
            verdicts.append("enrolled")
        except UnusableImage as refusal:
            verdicts.append(refusal.code)
    assert list(dict.fromkeys(verdicts)) == ["enrolled", "poor_quality", "no_vessels"]


def test_segmentation_has_the_images_shape_and_stays_on_the_retina():
    frame = np.pad(eyes.capture(0, seed=1), ((0, 0), (200, 50), (0, 0)))
    mask = retinagate.segment_vessels(frame)
    assert (mask.dtype, mask.shape) == (bool, frame.shape[:2])
    assert 0.03 < mask.mean() < 0.12
    assert not mask[:, :200].any()
    with pytest.raises(UnusableImage):
        retinagate.segment_vessels(eyes.blank())
