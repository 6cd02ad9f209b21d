"""The box as the panel of one card reader, on a bus of its own."""

import math
import os
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import osdp
from osdp import LEDColor, commands, events

from retinagate.access.badge import Badge
from retinagate.config.buses import BusConfig
from retinagate.hardware.gpio.signals import RESULT_SECONDS
from retinagate.hardware.osdp.bus import Bus, SaveKey, State
from retinagate.hardware.osdp.keys import KEY_BYTES, read_bus_key
from retinagate.hardware.osdp.lamps import UNIT

RETRY = 4.0  # s before a reader that is away is called afresh; the library would wait five minutes
SETTLING = 1.0  # s of unbroken contact before a read counts; a reader hands over old ones when it is back
FRESH = 1.0  # s for which a read may wait for the gate

_COLOURS = {"granted": LEDColor.Green, "denied": LEDColor.Red, "fault": LEDColor.Red, "retry": LEDColor.Amber}


class CardReader(Bus[osdp.ControlPanel]):
    """`on_read` runs on the bus's thread. It is given None for a card of another format."""

    peer = "card reader"

    def __init__(self, config: BusConfig, save_key: SaveKey, on_change: Callable[[State], None]) -> None:
        super().__init__(config, save_key, on_change)
        self.on_read: Callable[[Badge | None], None] = lambda badge: None
        self._waiting: deque[tuple[Badge | None, float]] = deque(maxlen=1)
        self._signals: deque[commands.LED | commands.Buzzer] = deque(maxlen=8)
        self._reads = self._unreadable = 0
        self._tampered = False

    def show(self, signal: str, seconds: float = RESULT_SECONDS) -> None:
        """Lights the reader's LED for an outcome."""
        if colour := _COLOURS.get(signal):
            led = commands.TemporaryLEDParams(on_count=1, on_color=colour, timer_count=round(seconds / UNIT))
            self.signal(commands.LED(temporary=led))

    def signal(self, command: commands.LED | commands.Buzzer) -> None:
        self._signals.append(command)

    @property
    def problem(self) -> str | None:
        return super().problem or (
            "The card reader reports that it was tampered with." if self._tampered else None
        )

    def status(self) -> dict[str, Any]:
        return super().status() | {"reads": self._reads, "unreadable": self._unreadable}

    @property
    def _last_contact(self) -> float:
        return self._port.last_read

    def _make_device(self, info: osdp.PDInfo) -> osdp.ControlPanel:
        return osdp.ControlPanel([info], osdp.LogLevel.Error, self._on_event)

    def _prepare_pairing(self) -> None:
        """The key is on the disk before the reader has it, so no crash can lose it."""
        if read_bus_key(self._config.key_file) is None:
            self._save_key(self._config.key_file, os.urandom(KEY_BYTES))

    def _step(self) -> None:
        with self._lock:
            address, secure = self._config.address, self.state == "secure"
            while self._device and self._device.get_event(address, -1):
                pass  # the library queues each event as well as passing it to the handler
            while self._signals:
                command = self._signals.popleft()
                if self._device and secure:
                    self._device.submit_command(address, command)
            tried = max(self._made_at, self._last_contact if self._secure else -math.inf)
            if self._device and time.monotonic() - tried > RETRY:
                self._restart()
        while self._waiting:
            badge, arrived = self._waiting.pop()
            if time.monotonic() - arrived < FRESH:
                self.on_read(badge)

    def _on_event(self, address: int, event: osdp.Event) -> int:
        """Runs on the library's thread."""
        now = time.monotonic()
        match event:
            case events.Notification():
                was_secure = self._secure
                self._note(event)
                if self._secure and not was_secure:
                    self._port.steady_since = now
                    self._paired.set()
            case _ if self._pairing or not self._secure:
                pass
            case events.Status(type=osdp.StatusReportType.Local):
                self._tampered = any(event.report[:1])
            case events.CardRead() if now - self._port.steady_since < SETTLING:
                self._port.steady_since = now  # more old ones may follow
            case events.CardRead():
                badge = self.card_format.decode(event.data, event.bits or 0)
                self._reads, self._unreadable = self._reads + 1, self._unreadable + (badge is None)
                self._waiting.append((badge, now))
        return 0
