"""What a panel's LED and buzzer commands make of the box's three lamps and its buzzer."""

import math
from dataclasses import dataclass

from osdp import BuzzerControlCode, LEDColor, TemporaryLEDControlCode
from osdp.commands import LED, Buzzer, PermanentLEDParams, TemporaryLEDParams

UNIT = 0.1  # s, in which OSDP counts

_LAMPS = {LEDColor.Black: None, LEDColor.Red: "red_led", LEDColor.Green: "green_led"}  # any other is amber


@dataclass(frozen=True)
class _Blink:
    since: float  # monotonic
    until: float = math.inf
    on_count: int = 0
    off_count: int = 0
    on: str | None = None
    off: str | None = None

    def outputs(self, now: float) -> set[str]:
        phase = max(0.0, now - self.since) / UNIT % (self.on_count + self.off_count or 1)
        output = self.on if phase < self.on_count else self.off
        return {output} if output and now < self.until else set()


_DARK = _Blink(0.0, 0.0)


class PanelLamps:
    def __init__(self) -> None:
        self._permanent: _Blink | None = None
        self._temporary = self._tone = _DARK

    def obey(self, command: LED | Buzzer, now: float) -> None:
        if isinstance(command, Buzzer):
            length = command.rep_count * (command.on_count + command.off_count) * UNIT
            tone = _Blink(now, now + (length or math.inf), command.on_count, command.off_count, "buzzer")
            self._tone = tone if command.control_code is BuzzerControlCode.DefaultTone else _DARK
            return
        if command.permanent:
            self._permanent = _blink(command.permanent, now, math.inf)
        if temporary := command.temporary:
            is_set = temporary.control_code is TemporaryLEDControlCode.Set
            self._temporary = _blink(temporary, now, now + temporary.timer_count * UNIT) if is_set else _DARK

    def outputs(self, now: float, own: set[str], *, idle: bool) -> set[str]:
        """The panel's answer to a read comes first, then what the box has to say, then the panel's rest."""
        if now < self._temporary.until:
            own = self._temporary.outputs(now)
        elif idle and self._permanent:
            own = self._permanent.outputs(now)
        return own | self._tone.outputs(now)


def _blink(led: PermanentLEDParams | TemporaryLEDParams, since: float, until: float) -> _Blink:
    on, off = (_LAMPS.get(colour, "amber_led") for colour in (led.on_color, led.off_color))
    return _Blink(since, until, led.on_count, led.off_count, on, off)
