"""How far a station has counted: the last revision known of each era, which is a version vector.

A restore begins an era. A disk image that is put back does not, so two different lists can have one position.
Only the ids of their changes tell for sure which has seen which; the first release's lists have none.
"""

from collections.abc import Iterable

from retinagate.storage.holds import FIRST_ID

Position = tuple[int, ...]  # sorted

_ERA = 2**32  # numbers in an era


def position_of(numbers: Iterable[int]) -> Position:
    last_of_era = {number // _ERA: number for number in sorted(numbers) if number % _ERA}
    return tuple(last_of_era.values())


def last_in_era(position: Position, number: int) -> int:
    return max([number, *(last for last in position if last // _ERA == number // _ERA)])


def counted(position: Position) -> Position:
    """The part from the first release, whose counts also served as the versions of records."""
    return tuple(number for number in position if number < FIRST_ID)


def knows(position: Position, number: int) -> bool:
    return any(last // _ERA == number // _ERA and last >= number for last in position)


def covers(position: Position, other: Position) -> bool:
    return all(knows(position, number) for number in other)
