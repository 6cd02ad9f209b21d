"""The daemon's threads, and the check that none has died or stalled."""

import logging
import threading
import time
from collections.abc import Callable

log = logging.getLogger(__name__)


class Workers:
    def __init__(self, stopping: threading.Event) -> None:
        self._stopping = stopping
        self._threads: list[threading.Thread] = []
        self._progress: dict[str, float] = {}

    def start(self, name: str, work: Callable[[], None]) -> None:
        """`work` must not return until the daemon is stopping."""
        thread = threading.Thread(target=work, name=name, daemon=True)
        thread.start()
        self._threads.append(thread)

    def repeat(self, name: str, step: Callable[[], None]) -> None:
        """Run `step`, which paces itself, until the daemon stops. Each round counts as progress."""

        def work() -> None:
            while not self._stopping.is_set():
                step()
                self._progress[name] = time.monotonic()

        self._progress[name] = time.monotonic()
        self.start(name, work)

    def dead(self) -> list[str]:
        return [thread.name for thread in self._threads if not thread.is_alive()]

    def stalled(self, seconds: float) -> list[str]:
        return [name for name, last in self._progress.items() if time.monotonic() - last > seconds]

    def join(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.monotonic()))
            if thread.is_alive():
                log.warning("The %s thread did not stop in time", thread.name)
