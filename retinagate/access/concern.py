"""Something about a door that needs an operator's attention."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Concern:
    """It goes to the broker and into metrics, so it names nobody."""

    code: str  # one fixed word for programs
    text: str
    remedy: str
