"""Questions about everyone that the status asks often, so that only changed people are read again."""

import threading
from collections.abc import Callable
from contextlib import suppress

from retinagate.access.card_formats import CardFormat
from retinagate.access.person import Person
from retinagate.control.finding import has_door
from retinagate.storage.errors import DamagedRecord
from retinagate.storage.people import People


class Selection:
    def __init__(self, people: People, wanted: Callable[[Person], bool]) -> None:
        self._people, self._wanted = people, wanted
        self._selected: dict[str, Person] | None = None
        self._changed: set[str] = set()
        self._lock = threading.Lock()

    def people(self) -> list[Person]:
        with self._lock:
            if self._selected is None:
                self._people.watch(lambda person_id, _: self._changed.add(person_id))
                self._selected = {each.id: each for each in self._people.all() if self._wanted(each)}
            for _ in range(len(self._changed)):
                person_id = self._changed.pop()
                self._selected.pop(person_id, None)
                with suppress(DamagedRecord):
                    if (person := self._people.get(person_id)) and self._wanted(person):
                        self._selected[person_id] = person
            return list(self._selected.values())


class TimeLimits(Selection):
    """Whether anyone depends on the clock."""

    def __init__(self, people: People) -> None:
        super().__init__(people, lambda person: person.has_time_limits)

    def exist(self) -> bool:
        groups = self._people.rules.groups.values()
        return bool(self.people()) or any(each.schedule for group in groups for each in group)


class WithoutBadge(Selection):
    """Those who could come in at this door, if they had a badge to send to its panel."""

    def __init__(self, people: People, door: str, card_format: CardFormat) -> None:
        def lacks_one(person: Person) -> bool:
            can_enter = person.enabled and (person.card_only or people.template_count(person.id) > 0)
            return can_enter and not any(map(card_format.fits, person.badges))

        super().__init__(people, lacks_one)
        self._door = door

    def count(self) -> int:
        rules = self._people.rules
        return sum(has_door(each, self._door, rules) for each in self.people())
