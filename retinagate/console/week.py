"""A schedule as the rows of a grid."""

from retinagate.access.schedule import Schedule
from retinagate.errors import UsageError

DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun", "Holidays")
_DAY = 24 * 60  # minutes

Spans = list[tuple[int, int]]  # start and end, in minutes from midnight


def days_of(text: str | None) -> list[tuple[str, Spans]]:
    """A night is split at midnight. No schedule admits at any time, and one that cannot be read at none."""
    if text is None:
        return [(name, [(0, _DAY)]) for name in DAYS]
    rows: list[Spans] = [[] for _ in DAYS]
    try:
        schedule = Schedule.read(text)
    except UsageError:
        return list(zip(DAYS, rows, strict=True))
    for start, length in schedule.windows:
        day, minute = divmod(start, _DAY)
        rows[day].append((minute, min(minute + length, _DAY)))
        if minute + length > _DAY:
            rows[(day + 1) % 7].append((0, minute + length - _DAY))
    rows[7] = [(start, min(start + length, _DAY)) for start, length in schedule.holiday_windows]
    return [(name, sorted(spans)) for name, spans in zip(DAYS, rows, strict=True)]
