"""Fetches records a few at a time, so that no burst overruns the broker's queue or the door's memory."""

from collections.abc import Callable, Iterable, Mapping
from itertools import islice

from retinagate.access.person import Capture
from retinagate.mqtt.connection import Message
from retinagate.mqtt.link import Link
from retinagate.site.replica import receive
from retinagate.site.wire.history import Standing
from retinagate.site.wire.signing import Identity
from retinagate.storage.records import PersonRecord
from retinagate.storage.store import Store

WINDOW = 32  # records on their way at once
PATIENCE = 0.25  # seconds for the broker's retained copy, before asking for a new one
RETRY = 2.0  # seconds before a record gives up its place in the window, to be tried again later


class Fetcher:
    def __init__(
        self, store: Store, link: Link, identity: Identity, deliver: Callable[[Message], None]
    ) -> None:
        self._store, self._link, self._identity, self._deliver = store, link, identity, deliver
        self.wanted: dict[str, Standing] = {}  # in the order of fetching
        self._window: dict[str, float] = {}  # since when
        self._asked: set[str] = set()

    def want(self, people: Mapping[str, Standing]) -> None:
        self.wanted = dict(sorted(people.items(), key=lambda item: not item[1][1]))  # the enabled first
        for person_id in [each for each in self._window if each not in people]:
            self._release(person_id)

    def take(self, records: Iterable[tuple[PersonRecord, list[Capture]]]) -> None:
        taken = set()
        with self._store.transaction():
            for record, captures in records:
                person_id = record.person.id
                standing = None if person_id in taken else self.wanted.get(person_id)
                if standing and receive(self._store, record, captures, standing):
                    taken.add(person_id)
        for person_id in taken:
            del self.wanted[person_id]
            self._release(person_id)

    def advance(self, now: float) -> tuple[str, ...]:
        """Fill the window, and return the ids to ask for."""
        for person_id, since in list(self._window.items()):
            if now - since > RETRY:
                self._release(person_id)
                self.wanted[person_id] = self.wanted.pop(person_id)
        waiting = (person_id for person_id in self.wanted if person_id not in self._window)
        for person_id in list(islice(waiting, WINDOW - len(self._window))):
            self._window[person_id] = now
            self._link.subscribe(self._identity.person_topic(person_id), self._deliver)
        overdue = tuple(
            person_id
            for person_id, since in self._window.items()
            # The broker keeps no record of a disabled person, so waiting for one is no use.
            if person_id not in self._asked and (now - since > PATIENCE or not self.wanted[person_id][1])
        )
        self._asked.update(overdue)
        return overdue

    def _release(self, person_id: str) -> None:
        self._asked.discard(person_id)
        if self._window.pop(person_id, None) is not None:
            self._link.unsubscribe(self._identity.person_topic(person_id))
