"""What one copy of a store knows of its people, and the join of two copies, in which the stricter wins."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field

from retinagate.access.rules import Rules
from retinagate.site.wire.position import Position, counted, covers, knows
from retinagate.storage.holds import Holds, enrolment_id, id_of

Standing = tuple[int, bool]  # version, enabled
Doubt = tuple[str, str]  # a person's id, and why they were disabled

EVERYONE = "everyone"  # in place of a person's id: a hold on it locks the whole site down


@dataclass(frozen=True)
class History:
    people: Mapping[str, Standing]
    holds: Holds
    position: Position
    # The first release left no trace of a removal. These tell one from a person who was never known:
    known_since: Mapping[str, int] = field(default_factory=dict)  # the oldest version held, by person
    unreadable: Set[str] = frozenset()  # missing from `people` through damage
    rules: Rules = field(default_factory=Rules)

    def ids(self) -> set[int]:
        """Every change that this copy has seen."""
        return {version for version, _ in self.people.values()}.union(
            self.rules.by_id, self.holds.ended, *self.holds.live.values()
        )

    def has_dropped(self, person_id: str, other: "History") -> bool:
        """Whether the first release removed someone whom the other copy still has."""
        if person_id in self.people or person_id in self.unreadable:
            return False
        return knows(counted(self.position), other.known_since.get(person_id) or other.people[person_id][0])

    def has_replaced(self, person_id: str, version: int) -> bool:
        """Whether the first release replaced that version."""
        held = self.people.get(person_id, (version,))[0]
        return held != version and knows(counted(self.position), version)


def join(ours: History, theirs: History) -> tuple[dict[str, Standing], Holds, set[Doubt]]:
    """Everyone's standing, the holds, and those who are disabled for a reason that neither copy had."""
    both = ours.holds.join(theirs.holds)
    ended, versions, added, doubts = set(both.ended), dict[str, int](), dict[str, int](), set[Doubt]()
    for person_id in ours.people.keys() | theirs.people.keys():
        sides = [(one, other) for one, other in ((ours, theirs), (theirs, ours)) if person_id in one.people]
        known = list(dict.fromkeys(one.people[person_id][0] for one, _ in sides))
        if enrolment_id(person_id) in ended or any(other.has_dropped(person_id, one) for one, other in sides):
            ended |= {enrolment_id(person_id), *known, *both.on(person_id)}
            continue
        ended |= {each for each in known for side in (ours, theirs) if side.has_replaced(person_id, each)}
        newest = [each for each in known if each not in ended]
        versions[person_id] = (newest or known)[0]
        if len(newest) != 1:  # the record that stays may lack a limit of the other
            hold, cause = newest[1] if newest else id_of("replaced", *sorted(known)), "changed_twice"
        elif person_id not in ours.people and not covers(theirs.position, counted(ours.position)):
            hold, cause = id_of("returned", *known), "returned"  # the first release may have removed them
        else:
            continue
        if hold not in ended and hold not in ours.holds.on(person_id):
            added[person_id] = hold
            doubts.add((person_id, cause))
    holds = both.adding(added).ending(ended)
    # A version that was a rival holds nobody once it is the one that stays.
    live = {each: rest for each, ids in holds.live.items() if (rest := ids - {versions.get(each, 0)})}
    people = {each: (version, each not in live) for each, version in versions.items()}
    return people, Holds(live, holds.ended), doubts
