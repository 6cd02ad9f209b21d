"""The lock's relay. The daemon and the relay's keeper each release it when the other dies."""

import os
import select
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

from retinagate.config.schema import OutputLine
from retinagate.hardware.gpio import relay_keeper
from retinagate.hardware.gpio.chip import GpioFault, claim, output

START_TIMEOUT = 20.0  # s
ANSWER_TIMEOUT = 2.0  # s


def force_release(chip: str, line: OutputLine) -> None:
    """A line keeps its last level when its owner dies; claiming it drives it inactive."""
    claim(chip, {line.line: output(line.active)}).release()


class Relay:
    def __init__(self, chip: str, line: OutputLine) -> None:
        self._chip = chip
        self._line = line
        self._lock = threading.RLock()
        self._until = 0.0
        self._channel, far_end = socket.socketpair()
        with far_end:
            self._keeper = subprocess.Popen(
                [
                    sys.executable,
                    "-Pm",
                    relay_keeper.__name__,
                    chip,
                    str(line.line),
                    line.active,
                ],
                stdin=far_end.fileno(),
                stdout=far_end.fileno(),
                start_new_session=True,  # Ctrl-Z must not stop it along with the daemon
            )
        self._expect_ok(START_TIMEOUT)

    def hold(self, seconds: float) -> None:
        """Active from now for this long; zero releases. Raises GpioFault, with the relay released."""
        with self._lock:
            self._until = time.monotonic() + seconds
            self.check()

    def check(self) -> None:
        """Have the keeper confirm the relay's state."""
        with self._lock:
            with suppress(OSError):  # the missing answer tells
                self._channel.sendall(b"%f\n" % self._until)
            self._expect_ok(ANSWER_TIMEOUT)

    def close(self) -> None:
        with self._lock:
            with suppress(OSError):
                self._channel.shutdown(socket.SHUT_WR)
            try:
                self._keeper.wait(ANSWER_TIMEOUT / 2)
            except subprocess.TimeoutExpired:
                self._keeper.kill()
                self._keeper.wait()
            if self._keeper.returncode:
                with suppress(GpioFault):
                    force_release(self._chip, self._line)
            self._channel.close()

    def _expect_ok(self, timeout: float) -> None:
        answer = b""
        with suppress(OSError, ValueError):  # closed
            if select.select([self._channel], [], [], timeout)[0]:
                answer = os.read(self._channel.fileno(), 4096)
        if answer != b"ok\n":
            self.close()
            raise GpioFault(
                f"Relay: {answer.decode(errors='replace').strip() or 'its process does not answer'}"
            )
