"""What the lamps and the buzzer do for each thing that the door has to say."""

from typing import Literal, get_args

Direction = Literal["move_left", "move_right", "move_up", "move_down"]
Signal = Literal[
    "ready", "hold_still", "step_back", "login", "granted", "denied", "retry", "fault", Direction
]

STEP = 0.1  # s to a character of a pattern
RESULTS = ("granted", "denied", "retry")
DIRECTIONS: tuple[Direction, ...] = get_args(Direction)
RESULT_SECONDS = 2.0

# Lamps repeat their pattern and the buzzer plays its own once. Each differs in rhythm as well as in
# colour, for people who cannot tell red from green.
PATTERNS: dict[Signal, dict[str, str]] = {
    "ready": {"green_led": "#..................."},
    "hold_still": {"amber_led": "#"},
    # With the lamps in a row, green on the left, the light runs the way to move, or spreads or gathers.
    "move_left": {"red_led": "#.....", "amber_led": ".#....", "green_led": "..#..."},
    "move_right": {"green_led": "#.....", "amber_led": ".#....", "red_led": "..#..."},
    "move_up": {"amber_led": "##......", "green_led": "..##....", "red_led": "..##...."},
    "move_down": {"green_led": "##......", "red_led": "##......", "amber_led": "..##...."},
    "step_back": {"amber_led": "#.#................."},
    "login": {"amber_led": "###...", "red_led": "...###", "buzzer": "#.#.#.#"},
    "granted": {"green_led": "#", "buzzer": "##"},
    "denied": {"red_led": "#", "buzzer": "########"},
    "retry": {"amber_led": "##..", "buzzer": "#.#"},
    "fault": {"red_led": "#####.....", "buzzer": "#.#.#"},
}


def active_outputs(signal: Signal, elapsed: float) -> set[str]:
    step = int(elapsed / STEP)
    return {
        name
        for name, pattern in PATTERNS[signal].items()
        if pattern[step % len(pattern)] == "#" and (name != "buzzer" or step < len(pattern))
    }
