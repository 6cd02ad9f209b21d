"""The box's clocks: whether its wall clock can be believed, and a timer on the monotonic one."""

import ctypes
import time
from datetime import datetime
from pathlib import Path

from retinagate.access.clock import Now, clock_is_trusted
from retinagate.config.schema import ClockConfig

HARDWARE_CLOCK = Path("/sys/class/rtc/rtc0")
MAX_DISAGREEMENT = 60  # s between the hardware clock and the system's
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
        self._synchronized = False

    def now(self, latest_record: datetime | None) -> Now:
        wall, synchronised = datetime.now().astimezone(), self.synchronized()
        battery = not synchronised and self.battery_backed()
        trusted = clock_is_trusted(
            wall, synchronised=synchronised, battery_backed=battery, latest_record=latest_record
        )
        return Now(wall, time.monotonic(), trusted)

    def synchronized(self) -> bool:
        """Whether a time service has set the clock since boot. It asks nothing of the network."""
        self._synchronized = (
            self._synchronized or self._config.synchronized_file.exists() or _kernel_is_synchronized()
        )
        return self._synchronized

    def battery_backed(self) -> bool:
        """A hardware clock without a battery restarts in the past, and so disagrees with the system's."""
        if self._config.battery_backed is not None:
            return self._config.battery_backed
        try:
            set_the_system = (HARDWARE_CLOCK / "hctosys").read_text().strip() == "1"
            hardware_time = int((HARDWARE_CLOCK / "since_epoch").read_text())
        except (OSError, ValueError):
            return False
        return set_the_system and abs(hardware_time - time.time()) < MAX_DISAGREEMENT


def _kernel_is_synchronized() -> bool:
    """chrony and ntpd leave no file, but tell the kernel."""
    only_read = ctypes.create_string_buffer(512)  # a zeroed struct timex changes nothing
    return 0 <= int(ctypes.CDLL(None).adjtimex(only_read)) < _TIME_ERROR
