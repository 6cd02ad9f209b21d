"""The daemon's chores: the status, retrying a failed store, learning from stays, and retention."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from retinagate.access.concern import Concern
from retinagate.control.calls.health import current_status
from retinagate.control.service import Service
from retinagate.door.learning import Learner
from retinagate.hardware.clock import Timer
from retinagate.site.wire.report import DoorHealth
from retinagate.storage.errors import StoreError

ROUND = 0.5  # s
HEARTBEAT = 10.0  # s between statuses when nothing changes
MAINTENANCE = 60.0  # s
NEWS = ("state", "concerns", "lockdown", "door", "people", "counts", "clock_trusted", "last_backup", "site")


class StatusPublisher:
    def __init__(
        self, service: Service, publish: Callable[[dict[str, Any]], None], wake: threading.Event
    ) -> None:
        self._service, self._publish, self._wake = service, publish, wake
        self._news: list[object] = []
        self._heartbeat = Timer(HEARTBEAT)

    def step(self) -> None:
        self._wake.clear()
        status = current_status(self._service)
        concerns = tuple(Concern(**each) for each in status["concerns"])
        self._service.site.health = DoorHealth(
            status["lockdown"], status["door"], status["camera"]["state"], concerns
        )
        news = [status["camera"]["state"], status["audit_backlog"] > 0, *(status[key] for key in NEWS)]
        if news != self._news or self._heartbeat.due():
            self._news = news
            self._heartbeat.restart()
            self._publish(status)
        self._wake.wait(ROUND)


class Upkeep:
    def __init__(self, service: Service, learner: Learner) -> None:
        self._service, self._learner = service, learner
        self._maintenance = Timer(MAINTENANCE)
        self._unfinished = False

    def step(self) -> None:
        service, store = self._service, self._service.store
        store.health.catch_up()
        with suppress(StoreError), store.health.watching():
            service.gate.save_state()
            self._learner.catch_up()
            if self._maintenance.due() or self._unfinished:
                time.tzset()  # the box's time zone may have been changed
                self._unfinished = store.maintain(service.now(), service.config.retention)
        service.lifecycle.stopping.wait(ROUND)
