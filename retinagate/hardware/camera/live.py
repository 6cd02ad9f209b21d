"""A thread drains a feed and keeps its newest frame; a feed that fails is opened again."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray

from retinagate.hardware.camera.feeds import FIRST_PICTURE, CameraMissing, Feed
from retinagate.hardware.camera.frame import CameraHealth, CameraState, Frame
from retinagate.hardware.camera.idle import IdleFilter
from retinagate.hardware.camera.picture import DamagedPicture, Picture
from retinagate.hardware.camera.repeats import RepeatFilter

SILENCE = 3.0  # s without a new picture is a fault; leaves 2 s of the promised 5 to report it
STUCK = 45.0  # s in one call; the libraries' own timeouts end at 30
FRESH = 1.0  # s that a frame waits to be taken
RETRY = 0.5  # s between tries to open
OVERDUE = 0.3  # s; the slowest camera gives a new picture sooner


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
        self._repeats = RepeatFilter()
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
        patience = FIRST_PICTURE if health.state == "starting" else SILENCE
        if health.problem is None and now - self._progress > patience:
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
        opened = self._progress = time.monotonic()
        idle, patience = IdleFilter(opened), FIRST_PICTURE
        for item in feed:
            now = time.monotonic()
            if self._stopping.is_set():
                break
            if now - self._progress > patience and not self._recorded:
                return self._fault("hanging", "it sends no pictures")  # what it held back is old
            picture = Picture.of_pixels(item) if isinstance(item, np.ndarray) else item
            if picture is None or not self._take(picture, idle, now):
                continue
            patience = SILENCE
            if now - self._last_new > SILENCE:
                self._health = self._fault("frozen", "its picture of an eye does not change")
                if now - opened > SILENCE and not self._recorded:
                    return self._health
        if self._recorded:
            return CameraHealth("ended")
        return self.health() if self.health().problem else self._fault("missing", "it was disconnected")

    def _take(self, picture: Picture, idle: IdleFilter, now: float) -> bool:
        """Offer the picture if it is wanted and no copy of an eye. False if it is damaged."""
        before, self._progress = self._progress, float("inf")
        try:
            image = picture.pixels() if self._recorded or idle.wants(picture, now) else None
            overdue = self._recorded or now - self._last_new > OVERDUE
            is_sound = image is None or self._repeats.passes(picture, image, overdue)
        except DamagedPicture:
            self._progress = before
            return False
        self._progress = time.monotonic()
        self._arrivals.append(now)
        if is_sound:
            self._last_new, self._health = self._progress, CameraHealth("ok")
            if image is not None:
                self._offer(image)
        return True

    def _offer(self, image: NDArray[Any]) -> None:
        with self._changed:
            self._newest = Frame(image, time.monotonic())
            self._changed.notify_all()
            if self._recorded:
                self._progress = float("inf")
                self._changed.wait_for(lambda: self._newest is None or self._stopping.is_set())
                self._progress = self._last_new = time.monotonic()
