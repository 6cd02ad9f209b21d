import itertools
import threading
import time

import cv2
import numpy as np
import pytest

from retinagate.hardware.camera import live
from tests.hardware.stream import StreamCamera
from tests.support import eyes
from tests.support.waiting import DEADLINE, wait_until


def grey(level):
    return np.full((480, 640, 3), level, np.uint8)


def repeat(*images):
    for image in itertools.cycle(images):
        time.sleep(0.01)
        yield image


def test_a_slow_reader_gets_the_newest_frame(start):
    drained = threading.Event()

    def feed():
        yield from map(grey, range(20))
        drained.set()
        yield from repeat(grey(20))

    camera = start(feed)
    assert drained.wait(DEADLINE)
    assert camera.next_frame(DEADLINE).image.max() >= 19


def test_old_buffers_of_an_eye_are_given_once_and_then_a_fault(start, monkeypatch):
    monkeypatch.setattr(live, "SILENCE", 0.5)
    buffers = [eyes.capture(0) for _ in range(4)]
    camera = start(lambda: repeat(*buffers))
    wait_until(lambda: camera.health().state == "frozen")
    camera.next_frame(0)
    assert camera.next_frame(1.5) is None  # also after it was opened again
    assert camera.health().problem


def test_an_unchanging_empty_picture_is_idle(start):
    camera = start(lambda: repeat(grey(0)))
    until = time.monotonic() + live.SILENCE + 0.5
    while time.monotonic() < until:
        assert camera.next_frame(DEADLINE)
    assert camera.health().state == "ok"
    assert camera.health().fps > 0


def test_what_a_hanging_read_returns_at_last_is_dropped(start, monkeypatch):
    monkeypatch.setattr(live, "SILENCE", 0.5)
    monkeypatch.setattr(live, "STUCK", 1.0)
    released = threading.Event()

    def feed():
        if released.is_set():
            yield from repeat(grey(3))
        yield grey(1)
        released.wait()
        yield from repeat(grey(2))

    camera = start(feed)
    wait_until(lambda: camera.health().state == "hanging")
    wait_until(lambda: not camera.alive)
    released.set()
    assert wait_until(lambda: camera.next_frame(1)).image.max() == 3
    assert camera.alive


@pytest.mark.parametrize(
    ("source", "cause"), [("/dev/v4l/by-id/none", "not plugged in"), ("/dev/null", "no V4L2 camera")]
)
def test_a_device_that_is_no_camera_says_so(start, source, cause):
    camera = start(source)
    wait_until(lambda: cause in (camera.health().problem or ""))


def test_a_stream_is_rgb_and_its_password_is_never_shown(start, capfd):
    stream = StreamCamera()
    camera = start(stream.url)
    problem = wait_until(lambda: camera.health().problem)
    stream.show_eye(0)
    stream.plug_in()
    red, _, blue = wait_until(lambda: camera.next_frame(1)).image.mean(axis=(0, 1))
    stream.unplug()
    assert red > blue
    assert "hunter2" not in problem + "".join(capfd.readouterr())


@pytest.mark.parametrize("kind", ["folder", "video"])
def test_a_replay_gives_every_frame_in_order_then_darkness_and_changes_nothing(start, tmp_path, kind):
    levels = list(range(20, 240, 20))
    if kind == "video":
        writer = cv2.VideoWriter(str(tmp_path / "clip.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 100, (640, 480))
        for level in levels:
            writer.write(grey(level))
        writer.release()
    else:
        for number, level in enumerate(levels):
            cv2.imwrite(str(tmp_path / f"frame{number}.png"), grey(level))
    before = sorted(tmp_path.iterdir())
    camera = start(f"replay:{before[0] if kind == 'video' else tmp_path}", replay_fps=100)
    time.sleep(0.2)  # a reader that comes late misses nothing
    seen = [camera.next_frame(DEADLINE).image.mean() for _ in range(len(levels) + 1)]
    assert seen == pytest.approx([*levels, 0], abs=4)
    assert (camera.health().state, camera.health().problem) == ("ended", None)
    assert sorted(tmp_path.iterdir()) == before
