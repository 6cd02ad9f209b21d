"""How a person can give the camera a better view."""

from enum import StrEnum


class Hint(StrEnum):
    """A direction is that in which the lit part of the retina must move in the camera's picture."""

    MOVE_LEFT = "move_left"
    MOVE_RIGHT = "move_right"
    MOVE_UP = "move_up"
    MOVE_DOWN = "move_down"
    MOVE_CLOSER = "move_closer"
    MOVE_BACK = "move_back"
    HOLD_STILL = "hold_still"
    FOLLOW_LIGHT = "follow_light"

    @property
    def message(self) -> str:
        others = {
            Hint.MOVE_CLOSER: "Open your eye wide and move closer.",
            Hint.HOLD_STILL: "Hold still.",
            Hint.FOLLOW_LIGHT: "Follow the light with your eye.",
        }
        return others.get(self, f"Move {self.removeprefix('move_')} a little.")
