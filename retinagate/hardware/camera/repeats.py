"""A sensor's noise makes each picture of an eye differ. A room may well repeat, once it is compressed."""

import zlib
from collections import deque

from retinagate.hardware.camera.feeds import DRIVER_BUFFERS
from retinagate.hardware.camera.picture import Picture, look_alike
from retinagate.recognition.picture.images import Array
from retinagate.recognition.picture.presence import shows_eye


class RepeatFilter:
    def __init__(self) -> None:
        self._seen: deque[int] = deque(maxlen=DRIVER_BUFFERS)
        self._retinas: deque[int] = deque(maxlen=DRIVER_BUFFERS)
        self._room: Array | None = None  # a glance at the last repeated picture that showed no retina

    def passes(self, picture: Picture, image: Array, overdue: bool) -> bool:
        """A camera may fill up its frame rate with copies, so one is examined only if news is `overdue`."""
        if not shows_eye(image):
            self._seen.clear()
            return True
        checksum = zlib.crc32(image[::8, ::2].tobytes())
        if checksum not in self._seen:
            self._seen.append(checksum)
            return True
        if checksum in self._retinas:
            return False
        if self._room is not None and look_alike(picture.glance, self._room):
            return True
        if not overdue:
            return False
        if picture.shows_retina():
            self._retinas.append(checksum)
            return False
        self._room = picture.glance
        return True
