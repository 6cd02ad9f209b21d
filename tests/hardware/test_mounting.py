import cv2
import numpy as np
import pytest

from retinagate import compare, extract
from retinagate.config.camera import Mounting
from retinagate.door.mounting_check import MountingCheck
from retinagate.evaluation.simulation import move
from retinagate.hardware.camera import mounting
from retinagate.hardware.camera.frame import Frame
from retinagate.hardware.camera.mounting import upright
from tests.support import eyes


def wide(eye):
    """A capture in a frame of 16:9."""
    return np.pad(eyes.capture(eye), ((0, 0), (280, 280), (0, 0)))


def stranger_eye():
    """The other sample eyes are turns of the first, so this one is tilted as no setting can undo."""
    return move(eyes.capture(1), 45)


def squeezed(image):
    return cv2.resize(image, (960, 720), interpolation=cv2.INTER_AREA)


def test_the_picture_is_stretched_then_turned_clockwise_then_mirrored():
    image = np.zeros((300, 400), np.uint16)
    image[:30, :40] = 60000  # top left
    assert upright(image, Mounting(rotate=90))[0, -1] == 60000
    mended = upright(image, Mounting(aspect="2:1", rotate=90, mirror=True))
    assert (mended.shape, mended[0, 0], mended.dtype) == ((600, 300), 60000, np.uint16)
    assert upright(image, Mounting(aspect="1:1")).shape == (400, 400)


def test_stretching_keeps_within_the_limit_on_size(monkeypatch):
    monkeypatch.setattr(mounting, "MAX_PIXELS", 10**6)
    assert upright(np.zeros((200, 4000), np.uint8), Mounting(aspect="1:4")).size <= 10**6


@pytest.fixture(scope="module")
def check():
    ada = extract(wide(0))

    def check(image, **settings):
        configured = Mounting(**settings)
        check = MountingCheck(configured, lambda probe, _: [ada] if compare(ada, probe) else [])
        check.follow(Frame(upright(image, configured), 0, as_delivered=image))
        return check

    return check


def test_the_setting_with_which_an_eye_matches_is_named(check):
    assert "set mirror = true, and" in check(wide(0)[:, ::-1]).advice
    assert 'set aspect = "16:9" and set rotate = 180, and' in check(squeezed(wide(0))[::-1, ::-1]).advice
    assert "remove aspect and set rotate = 0, and" in check(wide(0), aspect="1:1", rotate=270).advice


def test_nothing_is_advised_for_a_right_setting_or_a_stranger(check):
    right, stranger = check(np.rot90(wide(0)), rotate=90), check(stranger_eye())
    assert (right.matching, right.advice) == (Mounting(rotate=90), None)
    assert (stranger.matching, stranger.advice) == (None, None)


def test_a_squeezed_eye_is_noticed_though_it_may_match(check):
    for _ in range(6):
        assert 'set aspect = "16:9", and' in check(squeezed(wide(0))).advice


def test_a_right_setting_is_accepted_without_a_search(check, monkeypatch):
    monkeypatch.delattr(MountingCheck, "_any_match")
    assert check(wide(0)).matching == Mounting()


def test_following_the_advice_opens_the_door_and_leaves_named_files_alone(make_box, tmp_path):
    (tmp_path / "turned.jpg").write_bytes(eyes.jpeg(np.rot90(eyes.capture(0))))
    box = make_box()
    box.configure(source=f"replay:{tmp_path}/turned.jpg", camera="mirror = true")
    box.enroll("Ada", 0)
    said = box.run("camera", "check").stdout
    assert "set rotate = 90 and set mirror = false" in said and "Ada" not in said
    box.configure(camera="rotate = 90")
    assert box.start().answer(tmp_path / "turned.jpg") == "match"
