"""The audit trail goes out from the store, in order, and is marked only once the broker has it."""

import logging
import threading
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Protocol

from retinagate.access.audit import Record
from retinagate.mqtt.connection import Connection
from retinagate.mqtt.link import Link
from retinagate.mqtt.topics import encode

log = logging.getLogger(__name__)

BATCH = 100  # records to one write of the mark
POLL = 0.5  # s
PATIENCE = 3600.0  # s for a receipt; the keepalive ends a dead connection long before


class AuditFeed(Protocol):
    def undelivered(self, limit: int) -> Sequence[Record]:
        """The oldest records past the mark."""

    def mark_delivered(self, sequence: int, /) -> None: ...


class AuditSender:
    def __init__(
        self, link: Link, topic: str, feed: AuditFeed, is_heard: Callable[[Connection], bool]
    ) -> None:
        self._is_heard = is_heard
        self._link = link
        self._topic = topic
        self._feed = feed
        self._acknowledged = 0  # ahead of the store's mark while the disk is full
        self._wake = threading.Event()
        self._stopping = False
        self.thread = threading.Thread(target=self._run, name="audit-sender", daemon=True)
        link.on_connect(self.wake)

    def wake(self) -> None:
        self._wake.set()

    def stop(self) -> None:
        """Tries briefly to send what is left; the rest goes out after the next start."""
        self._stopping = True
        self.wake()
        if self.thread.is_alive():
            self.thread.join(1)

    def _run(self) -> None:
        failing = last_round = False
        while not last_round:
            self._wake.wait(POLL)
            self._wake.clear()
            last_round = self._stopping
            try:
                while self._send_batch():
                    pass
                failing = False
            except Exception as error:
                if not failing:
                    log.warning("The audit trail cannot be sent on: %s", error)
                failing = True

    def _send_batch(self) -> bool:
        connection = self._link.connection
        if not (connection and self._is_heard(connection)) or not (records := self._feed.undelivered(BATCH)):
            return False
        unsent = [record for record in records if record.sequence > self._acknowledged]
        sent = (connection.publish(self._topic, encode(record.to_json()), 1, False) for record in unsent)
        for record, receipt in zip(unsent, list(takewhile(bool, sent)), strict=False):
            if not (receipt and receipt.wait(PATIENCE)):
                break
            self._acknowledged = record.sequence
        if self._acknowledged >= records[0].sequence:
            self._feed.mark_delivered(self._acknowledged)
        return self._acknowledged >= records[-1].sequence and len(records) == BATCH
