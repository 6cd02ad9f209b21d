"""One user of the camera at a time. The door has it, and lends it only between two attempts."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from retinagate.door.display import LENT, State
from retinagate.errors import RetinagateError
from retinagate.hardware.camera.frame import Camera

PATIENCE = 1.5  # s before a borrower is told why it waits


class SharedCamera:
    """The camera always returns to the door, which waits for one borrower's eye to leave before the next."""

    def __init__(self, camera: Camera) -> None:
        self.camera = camera
        self.notice = LENT  # what the door shows while the camera is lent
        self._turn = threading.Lock()  # held by the one borrower, from its asking to its return
        self._changed = threading.Condition()
        self._asked = self._lent = self._interrupting = False

    def door_may_read(self, idle: bool) -> bool:
        """For the door's thread, before each frame."""
        with self._changed:
            if self._asked and (idle or self._interrupting):
                self._asked, self._lent = False, True
                self._changed.notify()
            return not self._lent

    @contextmanager
    def borrow(
        self, timeout: float, say: Callable[[str], None], interrupt: bool, notice: State = LENT
    ) -> Iterator[Camera]:
        """With `interrupt` the door drops its attempt. That is for aiming, never for judging an eye."""
        deadline = time.monotonic() + timeout

        def wait(step: Callable[[float], bool], advice: str, failure: str) -> None:
            if not step(min(timeout, PATIENCE)):
                say(advice)
                if not step(max(0.0, deadline - time.monotonic())):
                    raise RetinagateError(failure)

        wait(
            partial(self._turn.acquire, True),
            "Waiting for the camera.",
            "Another command is using the camera.",
        )
        try:
            self._interrupting, self.notice = interrupt, notice
            wait(self._ask_door, "Step back from the camera first.", "Someone stayed in front of the camera.")
            try:
                yield self.camera
            finally:
                self._drop_leftovers()
        finally:
            self._lent = False
            self._turn.release()

    def _ask_door(self, timeout: float) -> bool:
        with self._changed:
            self._asked = True
            self._changed.wait_for(lambda: self._lent, timeout)
            self._asked = False
            return self._lent

    def _drop_leftovers(self) -> None:
        """Pictures that were taken for the borrower must not open the door."""
        while (frame := self.camera.next_frame(0)) and frame.single:
            pass
