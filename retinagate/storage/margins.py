"""By how much each person's last few matches at this box cleared the threshold."""

import statistics

from retinagate.storage.database import Database
from retinagate.storage.directory import Directory
from retinagate.storage.ledger import Ledger

KEPT, FEWEST = 5, 3
WEAK = 2.0  # points of the score


class Margins:
    def __init__(self, database: Database, ledger: Ledger, directory: Directory) -> None:
        self._database, self._ledger, self._directory = database, ledger, directory

    def of(self, person_id: str) -> list[float]:
        return self._page(person_id).get(person_id, [])

    def are_weak(self, person_id: str) -> bool:
        margins = self.of(person_id)
        return len(margins) >= FEWEST and statistics.median(margins) < WEAK

    def add(self, person_id: str, margin: float) -> None:
        with self._database.transaction():
            if self._directory.get(person_id):
                margins = [*self.of(person_id), round(margin, 1)][-KEPT:]
                self._ledger.set_document(_name(person_id), self._page(person_id) | {person_id: margins})

    def forget(self, person_id: str) -> None:
        if person_id in (page := self._page(person_id)):
            others = {each: margins for each, margins in page.items() if each != person_id}
            self._ledger.set_document(_name(person_id), others)

    def _page(self, person_id: str) -> dict[str, list[float]]:
        return self._ledger.document(_name(person_id)) or {}


def _name(person_id: str) -> str:
    """Sixteen pages, so that one match rewrites few people's margins."""
    return f"margins {person_id[:1]}"
