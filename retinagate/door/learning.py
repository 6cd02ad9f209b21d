"""What the door learns from each stay: its lens pattern, and how well people still match.

This takes several comparisons and a write, so it is the upkeep thread's work and nobody waits for it.
"""

import threading
from collections import deque

from retinagate.door.frames import Stay
from retinagate.door.matcher import Matcher
from retinagate.hardware.clock import Timer
from retinagate.recognition.lens import Lens, LensPattern
from retinagate.storage.store import Store

DOCUMENT = "lens"
SAVING = 600.0  # s between writes of a pattern that is only refined, which spares a flash card


def stored_lens(store: Store) -> Lens:
    stored = store.ledger.document(DOCUMENT)
    return Lens(LensPattern.from_json(stored) if stored else None)


class Learner:
    def __init__(self, store: Store, lens: Lens, matcher: Matcher, stays: deque[Stay]) -> None:
        self._store, self._lens, self._matcher, self._stays = store, lens, matcher, stays
        self._saved, self._saving = lens.pattern, Timer(SAVING)
        self._erased = threading.Event()
        store.people.watch(self._notice_erasure)

    def catch_up(self) -> None:
        """Two stays at most, so that a round of upkeep stays short on a slow board."""
        if self._erased.is_set():  # the views have no names, so all of them go
            self._erased.clear()
            self._stays.clear()
            self._lens.forget_visitors()
        for _ in range(min(2, len(self._stays))):
            self._learn(self._stays.popleft())
        self.save()

    def _notice_erasure(self, person_id: str, templates_changed: bool) -> None:
        if templates_changed and self._store.people.entry(person_id) is None:
            self._erased.set()

    def _learn(self, stay: Stay) -> None:
        template = stay.best.template
        stay.best.teach(self._lens)
        if stay.person_id and template:
            self._store.people.margins.add(stay.person_id, self._matcher.margin(stay.person_id, template))

    def save(self, *, now: bool = False) -> None:
        pattern, saved = self._lens.pattern, self._saved
        is_news = (pattern and pattern.dirty) != (saved and saved.dirty)
        if pattern is not saved and (now or is_news or self._saving.due()):
            self._store.ledger.set_document(DOCUMENT, pattern and pattern.to_json())
            self._saved = pattern
