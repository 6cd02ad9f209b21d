"""One user of the camera at a time. The door has it, and lends it only between two attempts."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from retinagate.devices.camera import Camera
from retinagate.errors import RetinagateError

PATIENCE = 1.0  # s before a borrower is told why it waits


class CameraBusy(RetinagateError):
    pass


class SharedCamera:
    def __init__(self, camera: Camera) -> None:
        self.camera = camera
        self._wanted = threading.Lock()  # held by the one borrower, from its asking to its return
        self._in_use = threading.Lock()
        self._in_use.acquire()
        self._door_has_it = True

    def door_may_read(self, idle: bool) -> bool:
        """For the door's thread, before each frame."""
        if not self._door_has_it:
            self._door_has_it = not self._wanted.locked() and self._in_use.acquire(blocking=False)
        elif idle and self._wanted.locked():
            self._door_has_it = False
            self._in_use.release()
        return self._door_has_it

    @contextmanager
    def borrow(self, timeout: float, say: Callable[[str], None]) -> Iterator[Camera]:
        deadline = time.monotonic() + timeout
        with ExitStack() as held:
            for lock, advice, failure in (
                (self._wanted, "Waiting for the camera.", "Another command is using the camera."),
                (self._in_use, "Step back from the camera first.", "Someone stayed in front of the camera."),
            ):
                if not lock.acquire(timeout=min(timeout, PATIENCE)):
                    say(advice)
                    if not lock.acquire(timeout=max(0.0, deadline - time.monotonic())):
                        raise CameraBusy(failure)
                held.callback(lock.release)
            held.callback(self._drop_leftovers)
            yield self.camera

    def _drop_leftovers(self) -> None:
        """Pictures that were taken for the borrower must not open the door."""
        while (frame := self.camera.next_frame(0)) and frame.single:
            pass
