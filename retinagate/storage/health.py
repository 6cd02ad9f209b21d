"""Whether the store can be written, and the audit records that must not stop the door when it cannot."""

import logging
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from retinagate.access.audit import Event, Kind
from retinagate.access.decision import Reason
from retinagate.storage.audit import AuditTrail
from retinagate.storage.errors import StoreError
from retinagate.storage.ledger import Ledger

log = logging.getLogger(__name__)

MAX_HELD_BACK = 1000  # events kept in memory until the disk takes them


class StoreHealth:
    def __init__(self, ledger: Ledger, audit: AuditTrail) -> None:
        self._ledger, self._audit = ledger, audit
        self._held_back: deque[tuple[Event, datetime]] = deque()
        self._lost = 0  # events for which there was no room
        self._writing = threading.Lock()
        self._failed_at: datetime | None = None
        self.problem: str | None = None

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Notes a fault of the store on its way out."""
        try:
            yield
        except StoreError as error:
            if self.problem is None:
                log.error("The store failed: %s", error)
                self._failed_at = datetime.now(UTC)
            self.problem = f"The store failed, so nobody is let in: {error}"
            raise

    def note(self, event: Event) -> None:
        """Record something that has happened anyway: now or, after a fault, when the store is back."""
        self.note_later(event)
        self.catch_up()

    def note_later(self, event: Event) -> None:
        """For a thread that must never wait for the disk. The record keeps the present time."""
        if len(self._held_back) < MAX_HELD_BACK:
            self._held_back.append((event, datetime.now(UTC)))
        else:
            self._lost += 1

    def probe(self) -> None:
        """Raises StoreUnwritable unless a write reaches the disk."""
        self._ledger.next("probes")

    def catch_up(self) -> None:
        """Write what was held back, and try a store that has failed again."""
        with self._writing, suppress(StoreError), self.watching():
            if failed := self.problem is not None:
                self.probe()
                self._audit.append(Event(Kind.FAULT, reason=Reason.STORE_FAULT), self._failed_at)
            while self._held_back:
                self._audit.append(*self._held_back[0])
                self._held_back.popleft()
            if failed or self._lost:
                lost = f"events lost: {self._lost}" if self._lost else None
                self._audit.append(Event(Kind.RECOVERED, reason=Reason.STORE_FAULT, detail=lost))
                self.problem, self._lost = None, 0
                log.info("The store can be written again")
