"""Runs the daemon's threads, and keeps systemd informed while none has died or stalled."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Protocol

from retinagate.errors import RetinagateError
from retinagate.hardware.clock import Timer

log = logging.getLogger(__name__)

TICK = 0.1  # s between the supervisor's looks
PING = 0.5  # s between signs of life to systemd
SLOW = 3.0  # s without progress, after which systemd's watchdog goes unfed
STALLED = 25.0  # s without progress, after which the daemon gives up by itself


class Part(Protocol):
    """Something that runs threads of its own."""

    @property
    def alive(self) -> bool: ...
    def start(self) -> None: ...
    def stop(self) -> None: ...


class Supervisor:
    def __init__(self, stopping: threading.Event) -> None:
        self._stopping = stopping
        self._threads: list[threading.Thread] = []
        self._parts: dict[str, Part] = {}
        self._progress: dict[str, float] = {}

    def start_part(self, name: str, part: Part, started: ExitStack) -> None:
        part.start()
        started.callback(part.stop)
        self._parts[name] = part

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

    def watch(self) -> None:
        """Returns when the daemon is told to stop, and raises when a part has failed."""
        ping = Timer(PING)
        while True:
            time.sleep(TICK)  # not `stopping.wait`: a signal's handler could meet its lock held
            dead = [thread.name for thread in self._threads if not thread.is_alive()]
            dead += [name for name, part in self._parts.items() if not part.alive]
            if self._stopping.is_set():
                return
            if broken := dead + self._stalled(STALLED):
                raise RetinagateError(f"A part of the daemon has stopped working: {', '.join(broken)}.")
            if not self._stalled(SLOW) and ping.due():
                notify_systemd("WATCHDOG=1")

    def join(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.monotonic()))
            if thread.is_alive():
                log.warning("The %s thread did not stop in time", thread.name)

    def _stalled(self, seconds: float) -> list[str]:
        return [name for name, last in self._progress.items() if time.monotonic() - last > seconds]


def notify_systemd(message: str) -> None:
    """Does nothing outside a `Type=notify` unit."""
    if not (address := os.environ.get("NOTIFY_SOCKET")):
        return
    if address.startswith("@"):
        address = "\0" + address[1:]
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.sendto(message.encode(), socket.MSG_DONTWAIT, address)
    except OSError as error:
        log.warning("Cannot notify systemd: %s", error)
