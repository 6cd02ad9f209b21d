"""A serial port for libosdp that outlives its adapter being unplugged."""

import errno
import math
import os
import termios
import threading
import time
from contextlib import suppress
from pathlib import Path

import osdp
import serial

WRITE_TIMEOUT = 0.1  # s
GAP = 1.0  # s without a byte that count as a break in the contact

_DROPPED = -1  # an answer of 0 would make the library send the packet later
_FAULTS = (OSError, termios.error)
_CAUSES = {errno.EAGAIN: "another program is using it", None: "it is no serial port"}


class Port(osdp.Channel):
    """Nothing here raises, since the library's own thread calls it. Times are monotonic."""

    def __init__(self, path: Path, baud: int) -> None:
        self._path, self._baud = path, baud
        self._serial: serial.Serial | None = None
        self._lock = threading.Lock()
        self.problem: str | None = "it has not been opened yet"
        self.last_read = self.last_write = -math.inf
        self.steady_since = math.inf  # the end of the last break
        self.last_packet = b""  # that was written

    def open(self) -> None:
        """Does nothing if it is open."""
        with self._lock:
            try:
                self._serial = self._serial or serial.Serial(
                    str(self._path), self._baud, timeout=0, write_timeout=WRITE_TIMEOUT, exclusive=True
                )
                self.problem = None
            except _FAULTS as error:
                number = getattr(error, "errno", None)
                self.problem = _CAUSES.get(number) or os.strerror(number or errno.EIO)

    def close(self) -> None:
        with self._lock:
            self._close()

    def read(self, max_bytes: int) -> bytes:
        with self._lock:
            try:
                data = self._serial.read(max_bytes) if self._serial else b""
            except _FAULTS:
                self._close()
                return b""
        if data:
            now = time.monotonic()
            if now - self.last_read > GAP:
                self.steady_since = now
            self.last_read = now
        return data

    def write(self, buf: bytes) -> int:
        with self._lock:
            if self._serial is None:
                return _DROPPED
            try:
                self._serial.write(buf)
            except _FAULTS:
                self._close()
                return _DROPPED
        self.last_write, self.last_packet = time.monotonic(), bytes(buf)
        return len(buf)

    def flush(self) -> None:
        with self._lock, suppress(*_FAULTS):
            if self._serial:
                self._serial.reset_input_buffer()

    def _close(self) -> None:
        if self._serial:
            with suppress(*_FAULTS):
                self._serial.reset_output_buffer()  # what has not left yet never will
            with suppress(*_FAULTS):
                self._serial.close()
        self._serial, self.problem = None, "it was disconnected"
