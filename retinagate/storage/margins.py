"""By how much each person's last few matches at this box cleared the threshold."""

import statistics

from retinagate.storage.store import Store

KEPT, FEWEST = 5, 3
WEAK = 2.0  # points of the score; a usual match has about twice as many


class Margins:
    """Margins belong to a set of templates, so enrolling again begins the count anew."""

    def __init__(self, store: Store) -> None:
        self._ledger, self._people, self._transaction = store.ledger, store.people, store.transaction

    def of(self, person_id: str) -> list[float]:
        templates, margins = self._page(person_id).get(person_id, (None, []))
        return list(margins) if templates == self._templates(person_id) else []

    def are_weak(self, person_id: str) -> bool:
        margins = self.of(person_id)
        return len(margins) >= FEWEST and statistics.median(margins) < WEAK

    def add(self, person_id: str, margin: float) -> None:
        with self._transaction():
            margins = [*self.of(person_id), round(margin, 1)][-KEPT:]
            page = self._page(person_id) | {person_id: [self._templates(person_id), margins]}
            enrolled = {each: kept for each, kept in page.items() if self._templates(each)}
            self._ledger.set_document(_page_name(person_id), enrolled)

    def _page(self, person_id: str) -> dict[str, list[list[float]]]:
        return self._ledger.document(_page_name(person_id)) or {}

    def _templates(self, person_id: str) -> list[int]:
        entry = self._people.entry(person_id)
        return entry.templates if entry else []


def _page_name(person_id: str) -> str:
    return f"margins {person_id[:1]}"
