"""From the frames of a stay to one finding for each eye. Times are monotonic seconds."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from retinagate.access.decision import Outcome, Reason
from retinagate.access.hint import Hint

MAX_FRAMES = 5  # compared in one attempt; the threshold tightens by this factor
MAX_POOR_FRAMES = 3  # of those; the others are kept for a good view
FRAME_SPACING, POOR_SPACING = 0.25, 1.0  # between compared views, lest one moment use them all up
CLEARER = 1.25  # a view this much clearer than any before it need not wait
MAX_DURATION = 4.0  # to the finding, from the first good view or else from the arrival
LEAVING = 0.6  # without an eye; a blink takes at most 0.4 s
LONGEST_LOOK = 0.1  # of that, the most that one frame vouches for while the door is busy examining it
NEWCOMER_FRAMES = 3  # of a steady, different eye show that someone else has stepped up
GLIMPSE = 0.25  # a shorter stay that gave no usable frame is a passing light, not an attempt

T = TypeVar("T")


@dataclass(frozen=True)
class Finding:
    """What an attempt came to. The policy turns it into a decision."""

    reason: Reason
    person_id: str | None = None
    pictures: tuple[bytes, ...] = ()  # fingerprints to remember, against a replay
    claimed: str | None = None  # the id of the one person with whom the eye was to be compared
    hint: Hint | None = None
    failed: bool = False  # it counts towards the lockout, as `no_match` always does


@dataclass(frozen=True)
class Sight(Generic[T]):
    """What one frame shows of an eye. A good view has no trouble, and an unusable one has no template."""

    trouble: Reason | None = None
    hint: Hint | None = None
    template: T | None = None
    picture: bytes = b""  # the fingerprint of its pixels
    clarity: float = 0.0

    @property
    def rank(self) -> tuple[bool, bool, bool]:
        return self.trouble is None, self.template is not None, self.hint is not Hint.MOVE_CLOSER


@dataclass
class _Attempt(Generic[T]):
    began: float
    follows: str | None = None  # who was matched just before, with no leaving in between
    compared: list[Sight[T]] = field(default_factory=list)
    compared_at: float = -math.inf
    finding: Finding | None = None
    newcomer: list[T] = field(default_factory=list)
    dismissed: bool = False  # nobody is served until the camera has been empty

    @property
    def had_good_view(self) -> bool:
        return any(sight.trouble is None for sight in self.compared)

    def is_outdone_by(self, sight: Sight[T]) -> bool:
        if sight.trouble is None and not self.had_good_view:
            return True
        return all(sight.clarity > CLEARER * earlier.clarity for earlier in self.compared)


class Attempts(Generic[T]):
    """Call `nothing`, `same_again` or `see` for each frame, and then `take_finding`."""

    def __init__(self, same_eye: Callable[[T, T], bool]) -> None:
        self._same_eye = same_eye
        self._attempt: _Attempt[T] | None = None
        self._finding: Finding | None = None
        self._best: tuple[Sight[T], float] = Sight(Reason.NO_RETINA), -math.inf  # of the last moment
        self._last_seen, self._empty_since = -math.inf, math.inf
        self._unanswered = 0  # views that matched nobody, and have not yet counted as a failure

    @property
    def present(self) -> bool:
        return self._attempt is not None

    @property
    def undecided(self) -> bool:
        return self._attempt is not None and self._attempt.finding is None and not self._attempt.dismissed

    @property
    def lingering(self) -> bool:
        """The eye has had its decision, and must leave to get another."""
        if (attempt := self._attempt) is None:
            return False
        return attempt.dismissed or bool(attempt.finding and attempt.finding.reason.outcome != Outcome.RETRY)

    @property
    def matched_nobody(self) -> bool:
        finding = self._attempt and self._attempt.finding
        return bool(finding and (finding.reason is Reason.NO_MATCH or not self.lingering))

    @property
    def in_doubt(self) -> bool:
        """The newest view may be someone else's."""
        return self._attempt is not None and bool(self._attempt.newcomer)

    @property
    def hint(self) -> Hint | None:
        return self._best[0].hint if self.present and not self.lingering else None

    def nothing(self, now: float, busy: float = 0.0) -> None:
        """`busy` is how long this frame took. A slow board sees nothing meanwhile, so that is no absence."""
        self._empty_since = min(self._empty_since, now)
        if (attempt := self._attempt) and now - self._empty_since >= LEAVING:
            if not attempt.compared and self._last_seen - attempt.began < GLIMPSE:
                self.abandon()
            self.finish()
        self._empty_since += max(0.0, busy - LONGEST_LOOK)

    def same_again(self, now: float) -> None:
        """The eye is still there, in a frame that was not examined."""
        self._last_seen, self._empty_since = now, math.inf

    def see(self, sight: Sight[T], now: float) -> bool:
        """If True, compare the sight's template with the enrolled ones and pass the result to `note`."""
        self.same_again(now)
        best, since = self._best
        if self._attempt is None or sight.rank >= best.rank or now - since > LEAVING:
            self._best = sight, now  # so that a blink or an unlit frame does not change the advice
        attempt = self._attempt = self._attempt or _Attempt(now)
        if attempt.dismissed:
            return False
        if attempt.finding:
            if not self._begins_anew(attempt, sight):
                return False
            attempt = self._attempt = _Attempt(now, attempt.finding.person_id or attempt.follows)
        if not _is_worth_comparing(attempt, sight, now):
            if now - attempt.began >= MAX_DURATION:
                self._give_up(attempt)
            return False
        if sight.trouble is None and not attempt.had_good_view:
            attempt.began = now
        attempt.compared.append(sight)
        attempt.compared_at = now
        return True

    def note(self, found: str | Reason | None) -> None:
        """The id of the person who matched, None for nobody, or the reason why nothing was compared."""
        attempt = self._attempt
        assert attempt, "`see` comes first"
        if isinstance(found, Reason):
            self._conclude(attempt, found, failed=self._adds_up_to_failure(len(attempt.compared) - 1))
        elif found is not None:
            self._unanswered = 0
            self._conclude(attempt, Reason.MATCH, person_id=found)
            if found == attempt.follows:  # they never left, and have had their decision
                self._finding = None
        elif len(attempt.compared) >= MAX_FRAMES:
            self._give_up(attempt)

    def finish(self) -> None:
        """The eye has left, or the one picture of a spooled file has been given."""
        if self._attempt and self.undecided:
            self._give_up(self._attempt)
        self._attempt = None

    def take_finding(self) -> Finding | None:
        """Each eye's finding is given out once."""
        finding, self._finding = self._finding, None
        return finding

    def blind(self, now: float) -> None:
        """The camera is out. Old frames decide nothing, and a lingering eye was not seen to leave."""
        if self.lingering:
            self.same_again(now)
        else:
            self.abandon()

    def abandon(self) -> None:
        """Forget the eye without a finding."""
        self._attempt = self._finding = None

    def dismiss(self, now: float) -> None:
        """Whoever is in front of the camera now gets no finding."""
        self._attempt, self._finding = _Attempt(now, dismissed=True), None
        self.same_again(now)

    def _begins_anew(self, attempt: _Attempt[T], sight: Sight[T]) -> bool:
        if (template := sight.template) is None:
            return False
        if not self.lingering:  # the person was told to try again
            return attempt.is_outdone_by(sight)
        earlier = (each.template for each in reversed(attempt.compared))
        if any(each is not None and self._same_eye(each, template) for each in earlier):
            attempt.newcomer.clear()
        elif attempt.newcomer and self._same_eye(attempt.newcomer[-1], template):
            attempt.newcomer.append(template)
        else:
            attempt.newcomer = [template]
        return len(attempt.newcomer) >= NEWCOMER_FRAMES

    def _give_up(self, attempt: _Attempt[T]) -> None:
        """Only a good view is denied. Poor ones add up across stays, so that they buy no endless tries."""
        if attempt.had_good_view:
            self._conclude(attempt, Reason.NO_MATCH)
            return
        best, failed = self._best[0], self._adds_up_to_failure(len(attempt.compared))
        self._conclude(attempt, best.trouble or Reason.POOR_QUALITY, hint=best.hint, failed=failed)

    def _adds_up_to_failure(self, views: int) -> bool:
        """For views that matched nobody, in an attempt that did not end as `no_match`."""
        failures, self._unanswered = divmod(self._unanswered + views, MAX_FRAMES)
        return bool(failures)

    def _conclude(
        self,
        attempt: _Attempt[T],
        reason: Reason,
        *,
        person_id: str | None = None,
        hint: Hint | None = None,
        failed: bool = False,
    ) -> None:
        pictures = tuple(sight.picture for sight in attempt.compared)
        self._finding = attempt.finding = Finding(reason, person_id, pictures, hint=hint, failed=failed)


def _is_worth_comparing(attempt: _Attempt[T], sight: Sight[T], now: float) -> bool:
    if sight.template is None or any(sight.picture == each.picture for each in attempt.compared):
        return False  # a stream may repeat a frame
    if sight.trouble and (attempt.had_good_view or len(attempt.compared) >= MAX_POOR_FRAMES):
        return False
    spacing = POOR_SPACING if sight.trouble else FRAME_SPACING
    return attempt.is_outdone_by(sight) or now - attempt.compared_at >= spacing
