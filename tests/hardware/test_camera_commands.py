import time

import cv2
import pytest

from retinagate import compare, extract
from retinagate.recognition.picture.images import read_image
from tests.hardware.stream import StreamCamera
from tests.support import eyes
from tests.support.box import retinagate
from tests.support.waiting import wait_until


@pytest.fixture
def stream():
    camera = StreamCamera().plug_in()
    yield camera
    camera.unplug()


def test_listing_needs_no_config():
    assert retinagate("--config", "/nonexistent.toml", "camera", "list", "--json").stdout.startswith("[")


def test_check_tells_sharp_from_blurred_and_from_nothing(make_box, tmp_path):
    (tmp_path / "clip").mkdir()
    for number, image in enumerate(
        [eyes.blank(), cv2.GaussianBlur(eyes.capture(0), (0, 0), 9), eyes.capture(0)]
    ):
        (tmp_path / "clip" / f"{number}.jpg").write_bytes(eyes.jpeg(image))
    box = make_box(source=f"replay:{tmp_path}/clip", camera="replay_fps = 1")
    nothing, blurred, sharp = box.json("camera", "check")["readings"][:3]
    assert (nothing["refusal"], blurred["refusal"], sharp["refusal"]) == ("no_retina", "no_vessels", None)
    assert sharp["focus"] > (blurred["focus"] or 0) and 0 < sharp["exposure"] < 1


def test_a_missing_camera_is_a_fault_and_leaves_no_files(make_box, tmp_path):
    box = make_box(source="/dev/v4l/by-id/none")
    assert "not plugged in" in box.run("camera", "check", expect=4).stderr
    box.run("camera", "capture", tmp_path / "out", expect=4)
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize("with_daemon", [False, True])
def test_capture_saves_private_pictures_and_is_audited(make_box, stream, tmp_path, with_daemon):
    box = make_box(source=stream.url)
    if with_daemon:
        box.start()

    def scene():  # the person comes a moment after the camera is asked for, so the door never sees them
        asked = [file.stat().st_ctime for file in (tmp_path / "set").glob("ada/left/*")]
        return eyes.jpeg(eyes.capture(0) if asked and time.time() > min(asked) + 2 else eyes.blank())

    stream.scene = scene
    saved = box.json("camera", "capture", tmp_path / "set/ada/left", "--count", 2)["saved"]
    files = sorted((tmp_path / "set/ada/left").iterdir())
    assert list(map(str, files)) == saved
    assert {file.stat().st_mode & 0o777 for file in files} == {0o600}
    assert read_image(files[0])[..., 0].mean() > read_image(files[0])[..., 2].mean()
    assert compare(*map(extract, files)).match
    assert "captured" in box.run("log").stdout


def test_check_takes_the_camera_from_the_door_while_someone_looks_in(make_box, stream):
    stream.show_eye(0)
    box = make_box(source=stream.url).start()
    wait_until(box.last_decision)
    assert "usable" in box.run("camera", "check", "--seconds", 3).stderr
