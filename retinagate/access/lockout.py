"""The lockout after a run of failed attempts (NIST SP 800-63B). Times are monotonic seconds."""

from dataclasses import dataclass

from retinagate.access.decision import Reason

MAX_FAILURES = 5
WAIT = 30.0


@dataclass(frozen=True)
class Lockout:
    """Only `failures` is stored: `Lockout(failures, now)` after a restart waits the whole time again."""

    failures: int = 0
    since: float = 0.0

    def remaining(self, now: float) -> float:
        return max(0.0, self.since + WAIT - now) if self.failures >= MAX_FAILURES else 0.0

    def at(self, now: float) -> "Lockout":
        """A wait that has been served is forgotten."""
        return Lockout() if self.failures >= MAX_FAILURES and not self.remaining(now) else self

    def after(self, finding: Reason, now: float) -> "Lockout":
        """Count what an attempt found, before the policy had its say."""
        current = self.at(now)
        if current.remaining(now):
            return current
        if finding is Reason.NO_MATCH:
            return Lockout(current.failures + 1, now)
        return Lockout() if finding is Reason.MATCH else current
