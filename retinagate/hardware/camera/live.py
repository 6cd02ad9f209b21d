"""A thread drains a feed and keeps its newest frame; a feed that fails is opened again."""

import threading
import time
import zlib
from collections import deque
from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray

from retinagate.hardware.camera.feeds import CameraMissing, Feed
from retinagate.hardware.camera.frame import CameraHealth, CameraState, Frame
from retinagate.recognition.picture.presence import shows_eye

SILENCE = 3.0  # s without a new picture is a fault; leaves 2 s of the promised 5 to report it
STUCK = 45.0  # s in one call; the libraries' own timeouts end at 30
FRESH = 1.0  # s that a frame waits to be taken
RETRY = 0.5  # s between tries to open
DRIVER_BUFFERS = 8  # an unplugged camera may cycle through its old buffers


class LiveCamera:
    """A recording loses no frame, and is followed by darkness so that its last eye leaves."""

    def __init__(self, open_feed: Callable[[], Feed], label: str, recorded: bool = False) -> None:
        self._open_feed = open_feed
        self._label = label
        self._recorded = recorded
        self._changed = threading.Condition()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="camera", daemon=True)
        self._newest: Frame | None = None
        self._health = CameraHealth("starting")
        self._progress = time.monotonic()  # when the feed last answered; infinite while it waits for us
        self._arrivals: deque[float] = deque(maxlen=30)
        self._recent_eyes: deque[int] = deque(maxlen=DRIVER_BUFFERS)
        self._last_new = self._progress

    def start(self) -> None:
        self._progress = time.monotonic()
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        with self._changed:
            self._changed.notify_all()
        if self._thread.is_alive():
            self._thread.join(timeout=1)  # it may be held in a read

    @property
    def alive(self) -> bool:
        return self._thread.is_alive() and time.monotonic() - self._progress < STUCK

    def health(self) -> CameraHealth:
        health, arrivals, now = self._health, self._arrivals.copy(), time.monotonic()
        if health.problem is None and now - self._progress > SILENCE:
            return self._fault("hanging", "it sends no pictures")
        if health.state == "ok" and len(arrivals) > 1:
            return CameraHealth("ok", fps=round((len(arrivals) - 1) / (arrivals[-1] - arrivals[0]), 1))
        return health

    def next_frame(self, timeout: float) -> Frame | None:
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self._stopping.is_set(), timeout)
            frame, self._newest = self._newest, None
            self._changed.notify_all()
        if frame and self._recorded:
            return Frame(frame.image, time.monotonic())
        return frame if frame and time.monotonic() - frame.taken < FRESH else None

    def _fault(self, state: CameraState, cause: str) -> CameraHealth:
        return CameraHealth(state, f"Camera {self._label}: {cause}")

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                with closing(self._open_feed()) as feed:
                    self._health = self._drain(feed)
            except CameraMissing as error:
                self._health = self._fault("missing", str(error))
            except Exception as error:  # its text may quote the URL
                self._health = self._fault("missing", f"reading it failed ({type(error).__name__})")
            self._progress = time.monotonic()
            self._arrivals.clear()
            while self._health.state == "ended" and not self._stopping.wait(0.1):
                self._offer(np.zeros((480, 640), np.uint8))
            self._stopping.wait(RETRY)

    def _drain(self, feed: Feed) -> CameraHealth:
        """Read until the feed fails, and say how it did."""
        opened = time.monotonic()
        for count, image in enumerate(feed):
            now = time.monotonic()
            if self._stopping.is_set():
                break
            if count and now - self._progress > SILENCE and not self._recorded:
                return self._fault("hanging", "it sends no pictures")  # what it held back is old
            self._progress = now
            self._arrivals.append(now)
            if self._is_new(image):
                self._last_new, self._health = now, CameraHealth("ok")
                self._offer(image)
            elif now - self._last_new > SILENCE:
                self._health = self._fault("frozen", "its picture of an eye does not change")
                if now - opened > SILENCE and not self._recorded:
                    return self._health
        if self._recorded:
            return CameraHealth("ended")
        return self.health() if self.health().problem else self._fault("missing", "it was disconnected")

    def _is_new(self, image: NDArray[Any]) -> bool:
        """A sensor's noise makes each picture of an eye differ. An empty picture may well repeat."""
        if not shows_eye(image):
            self._recent_eyes.clear()
            return True
        checksum = zlib.crc32(image[::8, ::2].tobytes())
        if checksum in self._recent_eyes:
            return False
        self._recent_eyes.append(checksum)
        return True

    def _offer(self, image: NDArray[Any]) -> None:
        with self._changed:
            self._newest = Frame(image, time.monotonic())
            self._changed.notify_all()
            if self._recorded:
                self._progress = float("inf")
                self._changed.wait_for(lambda: self._newest is None or self._stopping.is_set())
                self._progress = self._last_new = time.monotonic()
