"""The door's wiring as one part: relay, contact, exit button, lamps, buzzer and fixation lights."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Literal

import gpiod

from retinagate.config.schema import DoorConfig, InputLine
from retinagate.hardware.clock import Timer
from retinagate.hardware.gpio.chip import GpioFault, claim, find_chip, level, output, switch
from retinagate.hardware.gpio.contact import ContactWatch, DoorEvent
from retinagate.hardware.gpio.fixation import FixationLights
from retinagate.hardware.gpio.relay import Relay
from retinagate.hardware.gpio.signals import DIRECTIONS, RESULT_SECONDS, RESULTS, Signal, active_outputs

log = logging.getLogger(__name__)

TICK = 0.025  # s; an input counts once two ticks agree, as the kernel debounces only lines with interrupts
RELAY_CHECK = 0.25  # s between signs of life from the relay's keeper

Overlay = Callable[[Signal, set[str], float], set[str]]  # the lamps to light in place of the box's own


class DoorLines:
    """`on_event` runs on the door's own thread; its exceptions are logged."""

    def __init__(
        self, config: DoorConfig, on_event: Callable[[DoorEvent], None], overlay: Overlay | None = None
    ) -> None:
        self._overlay = overlay
        self._config = config
        self._on_event = on_event
        self._watch = ContactWatch(config.held_open_seconds, config.exit_seconds)
        self._inputs = {name: line for name, line in config.lines.items() if isinstance(line, InputLine)}
        self._outputs = {name: line for name, line in config.outputs.items() if name != "relay"}
        self._fixation = list(config.fixation_lines)
        self.lights = FixationLights(len(self._fixation)) if self._fixation else None
        self._relay: Relay | None = None
        self._lines: gpiod.LineRequest | None = None
        self._lit: set[str] = set()
        self._steady: tuple[Signal, float] = ("ready", time.monotonic())
        self._result: tuple[Signal, float] | None = None
        self._claims = ExitStack()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="door-lines", daemon=True)

    def start(self) -> None:
        """Claim the lines, all inactive. Raises GpioFault."""
        chip = find_chip(self._config.chip)
        settings = {line.line: output(line.active) for line in self._outputs.values()}
        settings |= {line.line: switch(line.active, line.bias) for line in self._inputs.values()}
        with ExitStack() as claims:
            if self._config.relay:
                self._relay = Relay(chip, self._config.relay)
                claims.callback(self._relay.close)
            if settings:
                self._lines = claims.enter_context(claim(chip, settings))
                claims.callback(self._light, set())
            self._claims = claims.pop_all()
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join(2)
        with suppress(OSError):  # the chip may be gone
            self._claims.close()

    @property
    def alive(self) -> bool:
        """False after a fault of the lines, which a new process claims afresh."""
        return self._thread.is_alive()

    @property
    def state(self) -> Literal["open", "closed"] | None:
        """None without a contact."""
        return None if self._watch.is_open is None else "open" if self._watch.is_open else "closed"

    @property
    def alarm(self) -> Literal["forced_open", "held_open"] | None:
        return self._watch.alarm

    def pulse(self) -> None:
        """Unlock, and return at once. Without a relay it still excuses the opening."""
        self.expect_opening()
        if self._relay:
            self._relay.hold(self._config.pulse_seconds)

    def expect_opening(self) -> None:
        self._watch.unlocked(until=time.monotonic() + self._config.pulse_seconds)

    def lock(self) -> None:
        """End a pulse early."""
        if self._relay:
            self._relay.hold(0)

    def show(self, signal: Signal) -> None:
        """granted, denied and retry show for two seconds; the others until the next."""
        if signal in RESULTS:
            self._result = (signal, time.monotonic())
            if self._steady[0] == "hold_still":
                self._steady = ("ready", time.monotonic())
        elif signal != self._steady[0]:
            self._steady = (signal, time.monotonic())
            if signal not in ("ready", "step_back", *DIRECTIONS):  # these follow a result, which goes first
                self._result = None

    def _run(self) -> None:
        relay_check, before = Timer(RELAY_CHECK), None
        try:
            while not self._stopping.wait(TICK):
                now = time.monotonic()
                if self._relay and relay_check.due():
                    self._relay.check()
                result = self._result
                signal, since = result if result and now - result[1] < RESULT_SECONDS else self._steady
                lamps = active_outputs(signal, max(0.0, now - since))
                lamps = self._overlay(signal, lamps, now) if self._overlay else lamps
                self._light(lamps | {self._fixation[self.lights.lit(now)]} if self.lights else lamps)
                inputs = self._read("contact"), bool(self._read("exit_button"))
                if inputs == before:
                    for event in self._watch.observe(now, *inputs):
                        self._tell(event)
                before = inputs
        except (GpioFault, OSError) as error:
            log.error("The door's lines failed: %s", error)

    def _read(self, name: str) -> bool | None:
        if self._lines is None or name not in self._inputs:
            return None
        return self._lines.get_value(self._inputs[name].line) == level(True)

    def _light(self, names: set[str]) -> None:
        for name in (names ^ self._lit) & self._outputs.keys():
            if self._lines is not None:
                self._lines.set_value(self._outputs[name].line, level(name in names))
        self._lit = names

    def _tell(self, event: DoorEvent) -> None:
        try:
            self._on_event(event)
        except Exception:
            log.exception("The door event %s was not recorded", event)
