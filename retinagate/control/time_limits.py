"""Whether anyone depends on the clock. The status asks twice a second, so only changes are read again."""

import threading
from contextlib import suppress

from retinagate.storage.errors import DamagedRecord
from retinagate.storage.people import People


class TimeLimits:
    def __init__(self, people: People) -> None:
        self._people = people
        self._limited: set[str] | None = None
        self._changed: set[str] = set()
        self._lock = threading.Lock()

    def exist(self) -> bool:
        with self._lock:
            if self._limited is None:
                self._people.watch(lambda person_id, _: self._changed.add(person_id))
                self._limited = {person.id for person in self._people.all() if person.has_time_limits}
            for _ in range(len(self._changed)):
                person_id = self._changed.pop()
                self._limited.discard(person_id)
                with suppress(DamagedRecord):
                    if (person := self._people.get(person_id)) and person.has_time_limits:
                        self._limited.add(person_id)
            return bool(self._limited)
