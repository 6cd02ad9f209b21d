"""What station and door have in common: one thread that takes the broker's messages in rounds."""

import logging
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from retinagate.access.person import Capture
from retinagate.errors import RetinagateError
from retinagate.mqtt.connection import Message
from retinagate.mqtt.link import Link
from retinagate.site.fetcher import Fetcher
from retinagate.site.wire.record import open_record
from retinagate.site.wire.roster import Roster
from retinagate.site.wire.signing import Identity
from retinagate.storage.errors import StoreError
from retinagate.storage.records import PersonRecord
from retinagate.storage.store import Store

log = logging.getLogger(__name__)

ROUND = 0.1  # seconds between rounds when nothing happens
MAX_WAITING_BYTES = 32 * 2**20  # beyond this messages are dropped, to be asked for again

Handler = Callable[[Message], None]


class Peer(ABC):
    def __init__(self, store: Store, link: Link, identity: Identity) -> None:
        self.store, self.link, self.identity, self.topics = store, link, identity, identity.topics
        self.fetcher = Fetcher(store, link, identity, partial(self._enqueue, self.on_record))
        self.wake = threading.Event()
        self._inbox: deque[tuple[Handler, Message]] = deque()
        self._bytes_in = self._bytes_out = 0  # each is written by one thread
        self._records: list[tuple[PersonRecord, list[Capture]]] = []
        self._offers: dict[bytes, Roster] = {}  # lists heard and not yet stored, by their signed form
        self._store_problem: str | None = None

    @property
    def problem(self) -> str | None:
        return self._store_problem or self.link.problem

    @property
    def is_stuck(self) -> bool:
        """It has heard a list that its store would not take, so it may not know of a revocation."""
        return self._store_problem is not None and bool(self._offers)

    @property
    def awaits_list(self) -> bool:
        """It would admit people by a list from before its start."""
        return False

    def run(self, finished: Callable[[], bool]) -> None:
        self.link.start()
        try:
            while not finished():
                if not self.link.alive:
                    raise RetinagateError("the site's connection to the broker died")
                self.wake.wait(ROUND)
                self.wake.clear()
                self._round()
            self.say_goodbye()
        finally:
            self.link.stop()

    def listen(self, topic: str, handler: Handler) -> None:
        self.link.subscribe(topic, partial(self._enqueue, handler))

    def on_record(self, message: Message) -> None:
        if self.fetcher.wanted:
            self._records.append(open_record(message.payload, self.identity, self.site_key))

    @abstractmethod
    def sync_status(self) -> dict[str, Any]:
        """For `status`, from any thread."""

    @abstractmethod
    def site_key(self, number: int) -> bytes: ...

    @abstractmethod
    def step(self) -> None:
        """Act on what the handlers have noted. If the store fails, the next round must try again."""

    @abstractmethod
    def say_goodbye(self) -> None: ...

    def _enqueue(self, handler: Handler, message: Message) -> None:
        if self._bytes_in - self._bytes_out < MAX_WAITING_BYTES:
            self._bytes_in += _size(message)
            self._inbox.append((handler, message))
            self.wake.set()

    def _round(self) -> None:
        try:
            for _ in range(len(self._inbox)):
                handler, message = self._inbox.popleft()
                self._bytes_out += _size(message)
                with suppress(ValueError):  # anyone may write to a broker; only what is authentic counts
                    handler(message)
            records, self._records = self._records, []
            if records:
                self.fetcher.take(records)
            self.step()
            self._store_problem = None
        except StoreError as error:
            if self._store_problem is None:
                log.error("The site cannot be followed: %s", error)
            self._store_problem = str(error)


def _size(message: Message) -> int:
    return len(message.payload) + 500  # about what Python adds
