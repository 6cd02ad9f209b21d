"""What the door has decided since it started, and how quickly."""

from collections import deque

from retinagate.access.decision import Decision, Outcome

REMEMBERED_LATENCIES = 1000
PERCENTILES = (50, 95, 99)


class Tally:
    def __init__(self) -> None:
        self.counts = {outcome.value: 0 for outcome in Outcome}
        self.last: Decision | None = None
        self._latencies: deque[float] = deque(maxlen=REMEMBERED_LATENCIES)

    def add(self, decision: Decision, seconds: float | None) -> None:
        if seconds is not None:
            self._latencies.append(seconds)
        self.counts[decision.outcome] += 1
        self.last = decision

    def latency_ms(self) -> dict[str, float | None]:
        """From a frame's arrival to its decision."""
        ordered = sorted(self._latencies.copy())
        return {
            f"p{rank}": round(1000 * ordered[len(ordered) * rank // 100], 1) if ordered else None
            for rank in PERCENTILES
        }
