"""The box as a reader on the bus of the building's access panel."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

import osdp
from osdp import Capability, commands

from retinagate.access.badge import Badge
from retinagate.config.buses import BusConfig
from retinagate.errors import RetinagateError
from retinagate.hardware.gpio.signals import Signal, active_outputs
from retinagate.hardware.osdp.bus import Bus, SaveKey, State
from retinagate.hardware.osdp.keys import PUBLIC_KEYS
from retinagate.hardware.osdp.lamps import PanelLamps

log = logging.getLogger(__name__)

POLL_WAIT = 1.0  # s for the poll that carries a read
RECEIPT_WAIT = 1.5  # s for the panel's next command, which shows that it has the read

# Function, level and count: raw bits, a timed LED of three colours, and a timed buzzer.
_CAPABILITIES = [
    (Capability.CardDataFormat, 1, 0),
    (Capability.LEDControl, 4, 1),
    (Capability.AudibleControl, 2, 1),
]
_NO_TAMPER_NOR_POWER_FAULT = bytes(2)


class Panel(Bus[osdp.PeripheralDevice]):
    peer = "panel"

    def __init__(self, config: BusConfig, save_key: SaveKey, on_change: Callable[[State], None]) -> None:
        super().__init__(config, save_key, on_change)
        self.on_signal: Callable[[commands.LED | commands.Buzzer], None] = lambda command: None
        self._lamps = PanelLamps()
        self._sent = threading.Event()
        self._unconfirmed: tuple[bytes, float] | None = None  # the packet of a read, and when it left
        self._reads = 0

    def send(self, badge: Badge) -> bool:
        """Whether the read has left, in answer to a poll. If it has not, it never will."""
        read = osdp.events.CardRead(data=self.card_format.encode(badge), bits=self.card_format.length)
        with self._lock:
            self._sent.clear()
            if not (self._device and self.state == "secure" and self._device.submit_event(read)):
                return False
            self._sent.wait(POLL_WAIT)
            self._device.flush_events()
            self._reads += self._sent.is_set()
            return self._sent.is_set()

    def outputs(self, signal: Signal, own: set[str], now: float) -> set[str]:
        """The lamps to light, given those that the box would. Only the panel may show a grant."""
        idle = signal in ("ready", "step_back", "granted")
        if self.state != "secure":
            return active_outputs("fault", now) if idle else own
        return self._lamps.outputs(now, set() if signal == "granted" else own, idle=idle)

    def status(self) -> dict[str, Any]:
        return super().status() | {"reads": self._reads}

    @property
    def _last_contact(self) -> float:
        return self._port.last_write  # what it reads may be meant for another reader on the bus

    def _make_device(self, info: osdp.PDInfo) -> osdp.PeripheralDevice:
        info.flags += [osdp.LibFlag.InstallMode] * self._pairing
        self._unconfirmed = None
        capabilities = osdp.PDCapabilities(list(_CAPABILITIES))
        return osdp.PeripheralDevice(info, capabilities, osdp.LogLevel.Error, self._obey, self._on_settled)

    def _prepare_pairing(self) -> None:
        """The panel chooses the key."""

    def _step(self) -> None:
        with self._lock:
            while self._device and (command := self._device.get_command(-1)):
                if isinstance(command, commands.LED | commands.Buzzer) and self.state == "secure":
                    self.on_signal(command)
            # The library would repeat a lost reply whenever the panel came back and asked again.
            if unconfirmed := self._unconfirmed:
                if self._port.last_packet != unconfirmed[0]:
                    self._unconfirmed = None
                elif time.monotonic() - unconfirmed[1] > RECEIPT_WAIT:
                    log.warning("The panel did not confirm a read, which will not be sent again")
                    self._restart()

    def _on_settled(self, event: osdp.Event, status: osdp.CompletionStatus) -> None:
        if status is osdp.CompletionStatus.Ok:
            self._unconfirmed = self._port.last_packet, time.monotonic()
            self._sent.set()

    def _obey(self, command: osdp.Command) -> osdp.Command | None:
        """Runs on the library's thread. While pairing, commands may come from anyone."""
        match command:
            case commands.Notification():
                self._note(command)
            case commands.Keyset():  # the library takes one only over a secure channel
                self._keep_key(command.data)
            case commands.Status(type=osdp.StatusReportType.Local):
                return commands.Status(type=command.type, report=_NO_TAMPER_NOR_POWER_FAULT)
            case commands.LED() | commands.Buzzer():
                if self._secure:
                    self._lamps.obey(command, time.monotonic())
            case _:  # such as a new address, which belongs in the config
                raise osdp.NakError(osdp.NakCode.Record)
        return None

    def _keep_key(self, key: bytes) -> None:
        try:
            if key in PUBLIC_KEYS:  # the library would take it for a key like any other
                raise RetinagateError("everyone knows it")
            self._save_key(self._config.key_file, key)
        except RetinagateError as error:
            log.error("The panel's new key was refused: %s", error)
            raise osdp.NakError(osdp.NakCode.Record) from None
        self._key = key
        self._paired.set()
