"""The daemon's chores: the status, retrying a failed store, watching the lens, and the retention limits."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from retinagate.daemon.calls.health import current_status
from retinagate.daemon.service import Service
from retinagate.storage.errors import StoreError
from retinagate.storage.retention import Retention

ROUND = 0.5  # s
HEARTBEAT = 10.0  # s between statuses when nothing changes
MAINTENANCE = 60.0  # s
NEWS = ("state", "problems", "lockdown", "door", "people", "counts", "clock_trusted", "last_backup", "site")


class StatusPublisher:
    def __init__(self, service: Service, publish: Callable[[dict[str, Any]], None]) -> None:
        self._service, self._publish = service, publish
        self._wake = threading.Event()
        self._news: list[object] = []
        self._published = float("-inf")

    def wake(self) -> None:
        self._wake.set()

    def step(self) -> None:
        self._wake.clear()
        status = current_status(self._service)
        news = [status["camera"]["state"], status["audit_backlog"] > 0, *(status[key] for key in NEWS)]
        if news != self._news or time.monotonic() - self._published > HEARTBEAT:
            self._news, self._published = news, time.monotonic()
            self._publish(status)
        self._wake.wait(ROUND)


class Upkeep:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._retention = Retention(**dict(service.config.retention))
        self._maintained = float("-inf")

    def step(self) -> None:
        service = self._service
        service.journal.recover()
        if service.reader:
            service.reader.inspect_lens()
        with suppress(StoreError), service.journal.watching():
            service.gate.forget_served_wait()
            if time.monotonic() - self._maintained >= MAINTENANCE:
                self._maintained = time.monotonic()
                time.tzset()  # the box's time zone may have been changed
                service.store.maintain(service.now(), self._retention)
        service.stopping.wait(ROUND)
