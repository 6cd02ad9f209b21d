"""The box's clocks: whether its wall clock can be believed, and a timer on the monotonic one."""

import ctypes
import time
from datetime import datetime
from pathlib import Path

from retinagate.access.clock import Now, clock_is_trusted
from retinagate.config.schema import ClockConfig

HARDWARE_CLOCK = Path("/sys/class/rtc/rtc0")
MAX_DISAGREEMENT = 60  # s between the hardware clock and the system's, at boot
MAX_DRIFT = 200e-6  # s a second; offline, nothing keeps the two together, and each crystal may be 100 ppm off
MAX_STEP = 2.0  # s by which the wall clock may move against the monotonic one, and not count as set
_TIME_ERROR = 5  # from adjtimex(2): nothing keeps the clock right


class Timer:
    """Due at first, and then once in each period of seconds."""

    def __init__(self, period: float) -> None:
        self._period, self._last = period, float("-inf")

    def due(self) -> bool:
        if time.monotonic() - self._last < self._period:
            return False
        self.restart()
        return True

    def restart(self) -> None:
        self._last = time.monotonic()


class ClockSignals:
    def __init__(self, config: ClockConfig) -> None:
        self._config = config
        self._marked = self._marker_time()
        self._vouched: float | None = None  # the wall clock less the monotonic one, at the last sync seen

    def now(self, latest_time: datetime | None) -> Now:
        wall, synchronised = datetime.now().astimezone(), self._is_as_synchronized()
        was_right = synchronised or self.synchronized() or self.battery_backed()
        trusted = clock_is_trusted(
            wall, synchronised=synchronised, was_right=was_right, latest_time=latest_time
        )
        return Now(wall, time.monotonic(), trusted)

    def synchronized(self) -> bool:
        """Whether a time service has set the clock since boot. It asks nothing of the network."""
        return self._is_as_synchronized() or self._vouched is not None or self._marked is not None

    def battery_backed(self) -> bool:
        """A hardware clock without a battery restarts in the past, and so disagrees with the system's."""
        if self._config.battery_backed is not None:
            return self._config.battery_backed
        try:
            set_the_system = (HARDWARE_CLOCK / "hctosys").read_text().strip() == "1"
            hardware_time = int((HARDWARE_CLOCK / "since_epoch").read_text())
        except (OSError, ValueError):
            return False
        drift = MAX_DRIFT * time.clock_gettime(time.CLOCK_BOOTTIME)
        return set_the_system and abs(hardware_time - time.time()) < MAX_DISAGREEMENT + drift

    def _is_as_synchronized(self) -> bool:
        """Setting the clock clears the kernel's flag but leaves the file, so only a new touch counts."""
        offset, marked = time.time() - time.monotonic(), self._marker_time()
        if marked is not None and marked != self._marked:
            self._marked = marked
            if marked <= time.time() + MAX_STEP:
                self._vouched = offset
        if _kernel_is_synchronized():
            self._vouched = offset
        return self._vouched is not None and abs(offset - self._vouched) < MAX_STEP

    def _marker_time(self) -> float | None:
        try:
            return self._config.synchronized_file.stat().st_mtime
        except OSError:
            return None


def _kernel_is_synchronized() -> bool:
    """ntpd, and chrony with `rtcsync`, leave no file but tell the kernel."""
    only_read = ctypes.create_string_buffer(512)  # a zeroed struct timex changes nothing
    return 0 <= int(ctypes.CDLL(None).adjtimex(only_read)) < _TIME_ERROR
