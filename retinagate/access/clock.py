"""Time as the rules see it, and when a box may believe its own clock."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from retinagate.errors import UsageError

# A battery-backed clock counts whole seconds, so it can start a little behind the last record.
_TOLERANCE = timedelta(seconds=2)


@dataclass(frozen=True)
class Now:
    wall: datetime  # aware and in the box's time zone, in which schedules are read
    monotonic: float  # seconds; times every wait
    trusted: bool


def clock_is_trusted(
    wall: datetime, *, synchronised: bool, was_right: bool, latest_time: datetime | None
) -> bool:
    """A clock that was right at some point since boot may have been set back since."""
    if synchronised:
        return True
    return was_right and (latest_time is None or wall + _TOLERANCE >= latest_time)


def iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def local_time(moment: str) -> str:
    """For a person to read: in the box's time zone, with its offset."""
    try:
        return datetime.fromisoformat(moment).astimezone().isoformat(timespec="seconds")
    except (ValueError, OverflowError):
        return moment


def parse_time(text: str, *, end_of_day: bool = False) -> datetime:
    """Read an ISO 8601 date or time, in the box's zone if it names none. A date covers its whole day."""
    tidy = text.strip().upper()
    try:
        if len(tidy) <= len("2030-12-31"):
            day = date.fromisoformat(tidy) + timedelta(days=end_of_day)
            return datetime.combine(day, time()).astimezone(UTC)
        return datetime.fromisoformat(tidy).astimezone(UTC)
    except (ValueError, OverflowError):
        raise UsageError(
            f"{text!r} is not a date or time that can be used; write 2030-12-31 or 2030-12-31T17:00Z"
        ) from None
