"""Whether a door's opening was allowed, and whether it has stood open too long. Times are monotonic."""

import math
from typing import Literal

DoorEvent = Literal["opened", "closed", "forced_open", "held_open", "exit_button"]

LATCH_GRACE = 1.0  # s; a door pushed at the pulse's very end parts its contact a little later


class ContactWatch:
    def __init__(self, held_open_seconds: float, exit_seconds: float) -> None:
        self._held_open_seconds = held_open_seconds
        self._exit_seconds = exit_seconds
        self._unlocked_until = self._exit_until = -math.inf
        self._opened_at = math.inf
        self._pressed = False
        self.is_open: bool | None = None
        self.alarm: Literal["forced_open", "held_open"] | None = None  # lasts until the door closes

    def unlocked(self, until: float) -> None:
        self._unlocked_until = until + LATCH_GRACE

    def observe(self, now: float, is_open: bool | None, pressed: bool) -> list[DoorEvent]:
        events: list[DoorEvent] = []
        if pressed and not self._pressed:
            self._exit_until = now + self._exit_seconds  # from the press, so a jammed button hides nothing
            events.append("exit_button")
        if is_open and not self.is_open:
            self._opened_at = now
            events.append("opened")
            # Of a door found open at the start, nobody knows how it was opened.
            if self.is_open is not None and now > max(self._unlocked_until, self._exit_until):
                self.alarm = "forced_open"
                events.append("forced_open")
        elif self.is_open and not is_open:
            self._opened_at, self.alarm = math.inf, None
            events.append("closed")
        if now - self._opened_at > self._held_open_seconds:
            self._opened_at, self.alarm = math.inf, self.alarm or "held_open"
            events.append("held_open")
        self.is_open, self._pressed = is_open, pressed
        return events
