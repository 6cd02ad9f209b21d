"""What the door tells the person in front of it: by its lamps, and in words for `watch`."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from retinagate.access.clock import iso
from retinagate.access.decision import Decision, Reason
from retinagate.access.hint import Hint
from retinagate.hardware.gpio.signals import DIRECTIONS, Signal


@dataclass(frozen=True)
class State:
    signal: Signal
    message: str
    word: str | None = None  # for `watch`, where the lamps' signal would mislead
    hint: Hint | None = None


STARTING = State("fault", "Starting.")
READY = State("ready", "Look into the camera.")
HOLD_STILL = State("hold_still", "Hold still.")
LENT = State("hold_still", "The camera is in use for an enrolment or a check.")
LOGIN = State("login", "A login is waiting. Look into the camera only if it is your own.")
STEP_BACK = State("step_back", "Step back from the camera.")
CLAIM_FIRST = State("ready", "Present your card or code, then look into the camera.")
CAMERA_FAULT = State("fault", Reason.CAMERA_FAULT.message)
STORE_FAULT = State("fault", Reason.STORE_FAULT.message)


def barred(reason: Reason) -> State:
    """The door works, and refuses everyone."""
    return State("ready", reason.message, reason.value)


def guiding(hint: Hint) -> State:
    """The lamps can show a direction, and otherwise ask the person to hold still."""
    signal = next((each for each in DIRECTIONS if each == hint), HOLD_STILL.signal)
    return State(signal, hint.message, HOLD_STILL.signal, hint)


class Display:
    def __init__(self, lamps: Callable[[Signal], None]) -> None:
        self._lamps = lamps
        self._state = STARTING
        self._notices: deque[dict[str, str]] = deque(maxlen=100)
        self._count = 0
        self._changed = threading.Condition()

    def set(self, state: State) -> None:
        """Holds until the next one."""
        if state != self._state:
            self._state = state
            self._post(state.signal, _in_words(state))

    def announce(self, decision: Decision) -> None:
        signal: Signal = decision.outcome.value
        message = decision.reason.message
        if signal == "retry" and decision.hint and decision.hint in DIRECTIONS:
            message = f"Part of your eye is in shadow. {decision.hint.message}"
        self._post(signal, decision.to_json() | {"signal": signal, "message": message})
        if signal == "fault":  # the lamps hold a fault until they are told otherwise
            self._state = State(signal, decision.reason.message)

    def after(self, seen: int | None, timeout: float) -> tuple[int, list[dict[str, str]]]:
        """The count of notices, and those since `seen`. A new watcher gets the present state."""
        with self._changed:
            if seen is None:
                return self._count, [_in_words(self._state)]
            self._changed.wait_for(lambda: self._count > seen, timeout)
            return self._count, list(self._notices)[seen - self._count :] if self._count > seen else []

    def _post(self, signal: Signal, notice: dict[str, str]) -> None:
        self._lamps(signal)
        with self._changed:
            self._notices.append(notice)
            self._count += 1
            self._changed.notify_all()


def _in_words(state: State) -> dict[str, str]:
    notice = {"time": iso(datetime.now(UTC)), "signal": state.word or state.signal, "message": state.message}
    return notice | {"hint": state.hint.value} if state.hint else notice
