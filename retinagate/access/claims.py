"""A name claimed with a card or keypad, for a door that verifies 1:1. Times are monotonic seconds."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

from retinagate.access.badge import Badge
from retinagate.access.decision import LIFETIME, Reason
from retinagate.access.lockout import Lockout

CLAIM_LIFETIME = 10.0


@dataclass(frozen=True)
class Claim:
    person_id: str | None  # None for an unknown name, which then fails like a wrong eye and reveals nothing
    made: float

    def holds(self, now: float) -> bool:
        return 0 <= now - self.made <= CLAIM_LIFETIME


class Claims:
    """Holds the newest claim, for one use. Safe across threads."""

    def __init__(self) -> None:
        self._newest: Claim | None = None
        self._lock = threading.Lock()

    def make(self, person_id: str | None, now: float) -> None:
        with self._lock:
            self._newest = Claim(person_id, now)

    def take(self, now: float) -> Claim | None:
        with self._lock:
            claim, self._newest = self._newest, None
        return claim if claim and claim.holds(now) else None

    def give_back(self, claim: Claim) -> None:
        """Its holder was told to try again. A newer claim stays."""
        with self._lock:
            self._newest = self._newest or claim


class PresentedBadges:
    """The last badge at this door, and the wait after a run of unknown ones, which may be guesses."""

    def __init__(self) -> None:
        self._last: tuple[Badge, float] | None = None
        self._guesses = Lockout()

    def note(self, badge: Badge, *, known: bool, now: float) -> bool:
        """Returns whether a badge alone must admit nobody just now."""
        self._last = badge, now
        self._guesses = self._guesses.after(Reason.MATCH if known else Reason.NO_MATCH, now)
        return self._guesses.remaining(now) > 0

    def choose(self, badges: Sequence[Badge], now: float) -> Badge:
        """Of a person's badges, the one that they have just presented, or else their first."""
        badge, when = self._last or (badges[0], now)
        return badge if badge in badges and now - when <= CLAIM_LIFETIME + LIFETIME.seconds else badges[0]
