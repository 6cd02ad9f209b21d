"""What keeps people out, in a form that any two copies of a store can merge without losing a revocation.

Each version of a record and each disabling has an id that no other copy will ever use. A later change
ends the ids that it has seen, and those alone.
"""

import hashlib
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

FIRST_ID = 2**63  # numbers below it are counts from the first release, which two copies may both have used


def new_id() -> int:
    return FIRST_ID | secrets.randbits(63)


def id_of(*fact: object) -> int:
    """For something that every copy must name alike."""
    return FIRST_ID | int.from_bytes(hashlib.sha256(repr(fact).encode()).digest()[:8])


def enrolment_id(person_id: str) -> int:
    """A removal ends it. Whoever enrols again is a new person, so nothing undoes that."""
    return id_of("enrolment", person_id)


@dataclass(frozen=True)
class Holds:
    live: Mapping[str, frozenset[int]] = field(default_factory=dict)  # by person; each one keeps them out
    ended: frozenset[int] = frozenset()

    def on(self, person_id: str) -> frozenset[int]:
        return self.live.get(person_id, frozenset())

    def adding(self, holds: Mapping[str, int]) -> "Holds":
        return self.join(Holds({person_id: frozenset({hold}) for person_id, hold in holds.items()}))

    def ending(self, ids: Iterable[int]) -> "Holds":
        return self.join(Holds(ended=frozenset(ids)))

    def join(self, other: "Holds") -> "Holds":
        """The same in any order, and however often it is done."""
        ended = self.ended | other.ended
        live = {each: (self.on(each) | other.on(each)) - ended for each in {*self.live, *other.live}}
        return Holds({each: ids for each, ids in live.items() if ids}, ended)

    def to_json(self) -> dict[str, Any]:
        return {"live": {each: sorted(ids) for each, ids in self.live.items()}, "ended": sorted(self.ended)}

    @staticmethod
    def from_json(fields: Mapping[str, Any] | None) -> "Holds":
        if not fields:
            return Holds()
        live = {each: frozenset(ids) for each, ids in fields["live"].items()}
        return Holds(live, frozenset(fields["ended"]))
