"""How far a site's history has come.

The station numbers every change. A restored station would use numbers again that it has used before,
so each restore begins an era, and a position holds the last number known of each era: a version vector.
"""

import secrets
from collections.abc import Iterable

Position = tuple[int, ...]  # sorted

_ERA = 2**32  # numbers in an era


def new_era() -> int:
    return (1 + secrets.randbelow(2**30)) * _ERA


def position_of(numbers: Iterable[int]) -> Position:
    last_of_era = {number // _ERA: number for number in sorted(numbers) if number % _ERA}
    return tuple(last_of_era.values())


def knows(position: Position, number: int) -> bool:
    return any(last // _ERA == number // _ERA and last >= number for last in position)


def covers(position: Position, other: Position) -> bool:
    return all(knows(position, number) for number in other)
