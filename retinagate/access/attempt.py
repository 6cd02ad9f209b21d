"""From a run of frames to exactly one finding for each eye. Times are monotonic seconds."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from retinagate.access.decision import Reason

MAX_FRAMES = 5  # compared in one attempt; the threshold tightens by this factor
MAX_DURATION = 4.0  # from arrival to the decision
FRAME_SPACING = 0.15  # between compared frames, lest the first moment use them all up
LEAVING = 0.6  # without an eye; a blink takes at most 0.4 s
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


@dataclass
class _Stay(Generic[T]):
    arrived: float
    last_seen: float
    last_examined: float = float("-inf")
    compared: list[T] = field(default_factory=list)
    pictures: list[bytes] = field(default_factory=list)
    trouble: Reason = Reason.NO_RETINA
    finding: Finding | None = None
    newcomer: list[T] = field(default_factory=list)
    follows: str | None = None  # who was matched just before, with no leaving in between


class Attempts(Generic[T]):
    """Call `nothing`, `unusable` or `eye` for each frame, and then `take_finding`."""

    def __init__(self, same_eye: Callable[[T, T], bool]) -> None:
        self._same_eye = same_eye
        self._stay: _Stay[T] | None = None
        self._finding: Finding | None = None

    @property
    def present(self) -> bool:
        return self._stay is not None

    @property
    def undecided(self) -> bool:
        return self._stay is not None and self._stay.finding is None

    @property
    def lingering(self) -> bool:
        """The eye has had its decision, and must leave to get another."""
        return self._stay is not None and self._stay.finding is not None and bool(self._stay.compared)

    def wants_template(self, now: float) -> bool:
        """Ask for each frame that shows an eye. If False, the frame needs no extraction and no other call."""
        if self._stay is None or now - self._stay.last_examined >= FRAME_SPACING:
            return True
        self._stay.last_seen = now
        return False

    def nothing(self, now: float) -> None:
        if (stay := self._stay) and now - stay.last_seen >= LEAVING:
            if not stay.compared and stay.last_seen - stay.arrived < GLIMPSE:
                self.abandon()
            self.finish()

    def unusable(self, code: str, now: float) -> None:
        stay = self._arrive(now)
        stay.trouble = Reason(code)
        if stay.finding is not None:
            stay.last_examined = now
        elif now - stay.arrived >= MAX_DURATION:
            self._give_up(stay)

    def eye(self, template: T, picture: bytes, now: float) -> bool:
        """If True, compare the template with the enrolled ones and pass the result to `note`."""
        stay = self._arrive(now)
        if stay.finding is not None:
            stay.last_examined = now
            if not self._is_newcomer(stay, template):
                return False
            stay = self._stay = _Stay(now, now, follows=stay.finding.person_id or stay.follows)
        stay.last_examined = now
        if picture in stay.pictures:  # a stream may repeat a frame
            if now - stay.arrived >= MAX_DURATION:
                self._give_up(stay)
            return False
        stay.compared.append(template)
        stay.pictures.append(picture)
        return True

    def note(self, found: str | Reason | None) -> None:
        """The id of the person who matched, None for nobody, or the reason why nothing was compared."""
        stay = self._stay
        assert stay, "`eye` comes first"
        if isinstance(found, Reason):
            self._conclude(stay, found)
        elif found is not None:
            self._conclude(stay, Reason.MATCH, found)
            if found == stay.follows:  # they never left, and have had their decision
                self._finding = None
        elif len(stay.compared) >= MAX_FRAMES or stay.last_examined - stay.arrived >= MAX_DURATION:
            self._give_up(stay)

    def finish(self) -> None:
        """The eye has left, or the one picture of a spooled file has been given."""
        stay, self._stay = self._stay, None
        if stay and stay.finding is None:
            self._give_up(stay)

    def take_finding(self) -> Finding | None:
        """Each eye's finding is given out once."""
        finding, self._finding = self._finding, None
        return finding

    def blind(self, now: float) -> None:
        """The camera is out. Old frames decide nothing, and a lingering eye was not seen to leave."""
        if self.lingering:
            self._arrive(now)
        else:
            self.abandon()

    def abandon(self) -> None:
        """Forget the eye without a finding."""
        self._stay = self._finding = None

    def _arrive(self, now: float) -> _Stay[T]:
        if self._stay is None:
            self._stay = _Stay(now, now)
        self._stay.last_seen = now
        return self._stay

    def _is_newcomer(self, stay: _Stay[T], template: T) -> bool:
        if not stay.compared:  # only blurred frames so far: the person was told to try again, and has
            return True
        if any(self._same_eye(earlier, template) for earlier in reversed(stay.compared)):
            stay.newcomer.clear()
        elif stay.newcomer and self._same_eye(stay.newcomer[-1], template):
            stay.newcomer.append(template)
        else:
            stay.newcomer = [template]
        return len(stay.newcomer) >= NEWCOMER_FRAMES

    def _give_up(self, stay: _Stay[T]) -> None:
        self._conclude(stay, Reason.NO_MATCH if stay.compared else stay.trouble)

    def _conclude(self, stay: _Stay[T], reason: Reason, person_id: str | None = None) -> None:
        self._finding = stay.finding = Finding(reason, person_id, tuple(stay.pictures))
