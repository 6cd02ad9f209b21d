"""The lists that a door holds: one, or several while no list has seen all the others."""

from dataclasses import dataclass
from functools import reduce

from retinagate.access.rules import Rules
from retinagate.site import replica
from retinagate.site.state import ACTOR, DoorRole, load_rosters
from retinagate.site.wire.history import EVERYONE, Standing
from retinagate.site.wire.position import Position, position_of
from retinagate.site.wire.roster import Contents, Roster
from retinagate.site.wire.signing import Rejected
from retinagate.storage.store import Store


@dataclass(frozen=True)
class OpenList:
    roster: Roster
    site_key: bytes
    contents: Contents


class HeldLists:
    """A door merges nothing. It admits those on whom its lists agree, until the station has joined them."""

    def __init__(self, store: Store, role: DoorRole) -> None:
        self._store, self._role = store, role
        self.held: list[OpenList] = reduce(_with, map(self.open, load_rosters(store, role.identity)), [])
        self.people = _agreed(self.held)
        self._followed = False  # a restore may have left the store's people out of step with the lists

    @property
    def position(self) -> Position:
        return position_of(number for each in self.held for number in each.roster.position)

    @property
    def fingerprint(self) -> int:
        return sum(each.contents.fingerprint for each in self.held)

    def open(self, roster: Roster) -> OpenList:
        key = roster.site_key(self._role.device_id, bytes.fromhex(self._role.door_key))
        return OpenList(roster, key, roster.open(key))

    def site_key(self, number: int) -> bytes:
        for each in self.held:
            if each.roster.terms.key_number == number:
                return each.site_key
        raise Rejected("this door has not that site key")

    def is_newest(self, new: OpenList) -> bool:
        return all(new.contents.covers(each.contents) for each in self.held)

    def take(self, new: OpenList) -> set[str]:
        """Returns those whom it may have changed. Only they are read, so a revocation is quick."""
        held = _with(self.held, new)
        if held is self.held and self._followed:
            return set()
        people, before = _agreed(held), self.people
        concerned = {each for each in {*people, *before} if people.get(each) != before.get(each)}
        if not self._followed:
            concerned |= {*people, *self._store.people.entries()}
        with self._store.transaction():
            replica.follow(self._store, [each.roster for each in held], people, concerned)
            self._store.people.set_rules(reduce(Rules.join, (each.contents.history.rules for each in held)))
            self._store.set_site_lockdown(
                any(each.contents.history.holds.on(EVERYONE) for each in held), ACTOR
            )
        self.held, self.people, self._followed = held, people, True
        return concerned


def _with(held: list[OpenList], new: OpenList) -> list[OpenList]:
    if any(each.contents.covers(new.contents) for each in held):
        return held
    return [*(each for each in held if not new.contents.covers(each.contents)), new]


def _agreed(held: list[OpenList]) -> dict[str, Standing]:
    """The oldest list's version stays, since the station may need that record back."""
    people: dict[str, Standing] = {}
    for each in reversed(held):
        people |= each.contents.history.people
    if len(held) > 1:
        for person_id, standing in people.items():
            if any(each.contents.history.people.get(person_id) != standing for each in held):
                people[person_id] = standing[0], False
    return people
