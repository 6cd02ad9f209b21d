import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from retinagate.control.client import call_daemon
from tests.hardware.stream import StreamCamera
from tests.support import scenes
from tests.support.waiting import DEADLINE, wait_until


class LiveScene(StreamCamera):
    def show(self, scene):
        self.scene = scene.__next__

    def let_pass(self, frames):
        target = self.sent + frames
        wait_until(lambda: self.sent >= target, f"{frames} more frames")

    def leave(self):
        self.show(scenes.empty())
        self.let_pass(15)


@pytest.fixture
def camera():
    """A network camera on loopback that sees an empty room."""
    stream = LiveScene()
    stream.show(scenes.empty())
    yield stream.plug_in()
    stream.unplug()


@pytest.fixture
def at_the_camera():
    """Starts a call that borrows the camera, and returns its future once it has prompted."""
    pool = ThreadPoolExecutor()

    def begin(box, call, /, **arguments):
        prompted, said = threading.Event(), []

        def say(text):
            said.append(text)
            if "look into the camera" in text.lower():
                prompted.set()

        future = pool.submit(call_daemon, box.socket, call, arguments, say=say, timeout=DEADLINE)
        wait_until(lambda: prompted.is_set() or future.done(), "the prompt")
        future.said = said
        return future

    yield begin
    pool.shutdown(wait=False)
