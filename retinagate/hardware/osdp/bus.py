"""What both roles share: keeping the port open and the secure channel up, and pairing."""

import logging
import math
import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, TypeVar

import osdp

from retinagate.access.card_formats import CARD_FORMATS
from retinagate.config.buses import BusConfig
from retinagate.errors import RetinagateError, UsageError
from retinagate.hardware.clock import Timer
from retinagate.hardware.osdp.keys import read_bus_key
from retinagate.hardware.osdp.port import Port

log = logging.getLogger(__name__)

TICK = 0.02  # s
MEND = 1.0  # s between tries at a missing port or key
SILENCE = 2.0  # s without a packet, after which the other end is away
GRACE = 5.0  # s of trouble before it is reported, so that a handshake is no fault

State = Literal["secure", "silent", "insecure", "pairing", "no_key", "no_port"]
Device = TypeVar("Device", osdp.PeripheralDevice, osdp.ControlPanel)
SaveKey = Callable[[Path, bytes], None]

osdp.set_log_handler(lambda address, level, message, *_: log.debug("libosdp: %s", message))


class Bus(ABC, Generic[Device]):
    """libosdp serves the port from a thread of its own. This one replaces the library's device when needed.

    `on_change` is told when trouble has lasted, and when it is over.
    """

    peer: ClassVar[str]  # what is at the other end

    def __init__(self, config: BusConfig, save_key: SaveKey, on_change: Callable[[State], None]) -> None:
        self.card_format = CARD_FORMATS[config.format]
        self._config, self._save_key, self._on_change = config, save_key, on_change
        self._port = Port(config.port, config.baud)
        self._device: Device | None = None
        self._lock = threading.RLock()  # for `_device`; the library's thread never takes it
        self._key: bytes | None = None
        self._key_problem: str | None = None
        self._secure = False  # under the real key, never the default one
        self._secure_at = -math.inf  # when it was last seen to be
        self._made_at = time.monotonic()
        self._pairing = False
        self._paired = threading.Event()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=self.peer, daemon=True)

    def start(self) -> None:
        self._mend()
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(2)
        with self._lock:
            self._discard_device()
        self._port.close()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    @property
    def state(self) -> State:
        if self._port.problem:
            return "no_port"
        if self._pairing:
            return "pairing"
        if self._key is None:
            return "no_key"
        if self._secure and time.monotonic() - self._last_contact < SILENCE:
            return "secure"
        return "insecure" if not self._secure and self._last_contact > self._secure_at else "silent"

    @property
    def problem(self) -> str | None:
        config, peer = self._config, self.peer
        pair = f"`retinagate pair {peer.replace(' ', '-')}`"
        return {
            "no_port": f"The {peer}'s port {config.port} cannot be opened: {self._port.problem}.",
            "no_key": self._key_problem or f"There is no key for the {peer} yet. Run {pair}.",
            "pairing": f"The {peer} is being paired, and no card is passed on meanwhile.",
            "silent": f"The {peer} is silent. Check cable, address {config.address} and {config.baud} baud.",
            "insecure": f"The {peer} was heard, but has no secure channel to this box. Unless it is about to "
            f"call again after a restart, give both the same key or run {pair}.",
        }.get(self.state)

    def status(self) -> dict[str, Any]:
        return {"state": self.state, "problem": self.problem, "format": self._config.format}

    def pair(self, seconds: float, called_off: Callable[[], bool]) -> bool:
        """Lets the default key serve until a real one is set, and for no longer than `seconds`."""
        deadline, folder = time.monotonic() + seconds, self._config.key_file.parent
        with self._lock:
            if self._pairing or self._port.problem:
                raise UsageError(str(self.problem))
            if not os.access(folder, os.W_OK):
                raise UsageError(f"The daemon cannot write a key in {folder}. Put key_file in its state_dir.")
            self._prepare_pairing()
            self._paired.clear()
            self._pairing = True
        try:
            self._restart()
            while not (self._paired.wait(TICK) or called_off() or self._stopping.is_set()):
                if time.monotonic() > deadline:
                    break
        finally:
            with self._lock:
                self._discard_device()
                self._pairing = False
                self._restart()
        return self._paired.is_set()

    @property
    @abstractmethod
    def _last_contact(self) -> float: ...

    @abstractmethod
    def _make_device(self, info: osdp.PDInfo) -> Device: ...

    @abstractmethod
    def _prepare_pairing(self) -> None: ...

    @abstractmethod
    def _step(self) -> None:
        """Runs each tick, on this bus's thread."""

    def _note(self, notice: osdp.commands.Notification | osdp.events.Notification) -> None:
        if notice.type is osdp.NotificationType.SecureChannelStatus:
            if self._secure:
                self._secure_at = self._last_contact
            self._secure = notice.active and not notice.scbk_d

    def _run(self) -> None:
        mend, reported, fine_at = Timer(MEND), "secure", time.monotonic()
        while not self._stopping.wait(TICK):
            self._step()
            if mend.due():
                self._mend()
            if (state := self.state) in ("secure", "pairing"):
                fine_at = time.monotonic()
            if state != reported and (state == "secure" or time.monotonic() - fine_at > GRACE):
                reported = state
                log.warning("%s", self.problem or f"The secure channel to the {self.peer} is up again")
                self._on_change(state)

    def _mend(self) -> None:
        self._port.open()
        with self._lock:
            device = self._device
            running = device and device.thread and device.thread.is_alive()
            key_was_mended = not (self._secure or self._pairing) and self._read_key() != self._key
            if key_was_mended or not running:
                self._restart()

    def _read_key(self) -> bytes | None:
        try:
            key, self._key_problem = read_bus_key(self._config.key_file), None
        except RetinagateError as error:
            key, self._key_problem = None, str(error)
        return key

    def _restart(self) -> None:
        """A new device knows no session, and has nothing queued."""
        with self._lock:
            self._discard_device()
            self._key, config = self._read_key(), self._config
            if self._stopping.is_set() or not (self._key or self._pairing):
                return
            flags = [osdp.LibFlag.EnableNotification] + [osdp.LibFlag.EnforceSecure] * (not self._pairing)
            info = osdp.PDInfo(config.address, self._port, self._key, flags=flags, baud_rate=config.baud)
            self._device, self._made_at = self._make_device(info), time.monotonic()
            self._device.start()

    def _discard_device(self) -> None:
        if self._device:
            self._device.teardown()
        if self._secure:
            self._secure_at = self._last_contact
        self._device, self._secure = None, False
