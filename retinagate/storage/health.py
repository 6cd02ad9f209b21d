"""Whether the store can be written, and the audit records that must not stop the door when it cannot."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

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
        self._held_back: list[Event] = []
        self.problem: str | None = None

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Notes a fault of the store on its way out."""
        try:
            yield
        except StoreError as error:
            if self.problem is None:
                log.error("The store failed: %s", error)
            self.problem = f"The store failed, so nobody is let in: {error}"
            raise

    def note(self, event: Event) -> None:
        """Record something that has happened anyway: now or, after a fault, when the store is back."""
        try:
            with self.watching():
                self._audit.append(event)
        except StoreError:
            if len(self._held_back) < MAX_HELD_BACK:
                self._held_back.append(event)

    def probe(self) -> None:
        """Raises StoreUnwritable unless a write reaches the disk."""
        self._ledger.next("probes")

    def recover(self) -> None:
        """Try a store that has failed again."""
        if self.problem is None:
            return
        with suppress(StoreError):
            self.probe()
            self._audit.append(Event(Kind.FAULT, reason=Reason.STORE_FAULT))
            while self._held_back:
                self._audit.append(self._held_back[0])
                del self._held_back[0]
            self._audit.append(Event(Kind.RECOVERED, reason=Reason.STORE_FAULT))
            self.problem = None
            log.info("The store can be written again")
