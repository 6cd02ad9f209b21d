"""Builds the daemon's parts, starts them in order, and watches over them until it is told to stop."""

import gc
import logging
import os
import signal
import threading
import time
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Protocol

from retinagate.access.audit import Event, Kind
from retinagate.config import Config, DoorConfig, MqttConfig
from retinagate.daemon.control import ControlServer
from retinagate.daemon.dispatch import dispatch
from retinagate.daemon.memory import give_back, limit_hoarding
from retinagate.daemon.reader import Reader
from retinagate.daemon.remote import Desk, Outbox
from retinagate.daemon.service import Service
from retinagate.daemon.systemd import notify
from retinagate.daemon.upkeep import StatusPublisher, Upkeep
from retinagate.errors import RetinagateError
from retinagate.hardware.camera.sources import open_camera
from retinagate.mqtt.reporter import Reporter
from retinagate.storage.errors import StoreBusy

if TYPE_CHECKING:
    from retinagate.hardware.gpio.contact import DoorEvent

log = logging.getLogger(__name__)

TICK = 0.1  # s between the supervisor's looks
PING = 0.5  # s between signs of life to systemd
SLOW = 3.0  # s without progress, after which systemd's watchdog goes unfed
STALLED = 25.0  # s without progress, after which the daemon gives up by itself
LOCK_WAIT = 3.0  # s for a command that holds the store to end
LOADING = 0.02  # s to a person that systemd is asked to allow a slow board for the gallery
STOP_LIMIT = 10.0  # s for an orderly stop
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


class Part(Protocol):
    @property
    def alive(self) -> bool: ...


def run(config: Config) -> None:
    """Returns after SIGTERM or SIGINT. Raises when only a new process can mend the door."""
    limit_hoarding()
    with _open_service(config) as service, ExitStack() as started:
        daemon = Daemon(service, started)
        try:
            daemon.start()
            daemon.supervise()
        finally:
            daemon.begin_stopping()


def _open_service(config: Config) -> Service:
    deadline = time.monotonic() + LOCK_WAIT
    while True:
        try:
            return Service(config)
        except StoreBusy:
            if time.monotonic() > deadline:
                raise
            time.sleep(TICK)


class Daemon:
    """`started` undoes each part, the last one first."""

    def __init__(self, service: Service, started: ExitStack) -> None:
        self._service, self._started = service, started
        self._parts: dict[str, Part] = {}
        self._status: StatusPublisher | None = None

    def start(self) -> None:
        service, config = self._service, self._service.config
        service.state = "starting"
        if config.door:
            self._start_door(config.door)  # first, so that the relay is held inactive from the outset
        self._start_control()
        self._parts["camera"] = camera = open_camera(config.camera)
        if (allowance := len(service.store.people) * LOADING) > 1:
            notify(f"EXTEND_TIMEOUT_USEC={round((60 + allowance) * 1e6)}")
        reader = Reader(service, camera)  # loads the gallery, which is most of the start
        give_back()
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: service.stopping.set())
        camera.start()
        self._started.callback(camera.stop)
        service.reader, service.state = reader, "running"
        if config.mqtt:
            self._start_broker(config.mqtt)
        service.audit(Event(Kind.STARTED))
        self._started.callback(service.audit, Event(Kind.STOPPED))
        self._started.callback(service.workers.join, STOP_LIMIT / 2)
        gc.freeze()  # or else each full collection would walk the whole gallery, with someone waiting
        service.workers.repeat("door", reader.step)
        service.workers.repeat("upkeep", Upkeep(service).step)
        service.site.start()
        notify("READY=1")
        log.info("Ready. People: %d. Camera: %s", len(service.store.people), config.camera.label)

    def supervise(self) -> None:
        workers, pinged = self._service.workers, 0.0
        while True:
            time.sleep(TICK)  # not `stopping.wait`: a signal's handler could meet its lock held
            dead = workers.dead() + [name for name, part in self._parts.items() if not part.alive]
            if self._service.stopping.is_set():
                return
            if broken := dead + workers.stalled(STALLED):
                raise RetinagateError(f"A part of the daemon has stopped working: {', '.join(broken)}.")
            if time.monotonic() - pinged >= PING and not workers.stalled(SLOW):
                pinged = time.monotonic()
                notify("WATCHDOG=1")

    def begin_stopping(self) -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        last_resort = threading.Timer(STOP_LIMIT, os._exit, [RetinagateError.exit_status])
        last_resort.daemon = True
        last_resort.start()  # a stalled thread may hold a lock that the stop needs
        notify("STOPPING=1")
        self._service.state = "stopping"
        self._service.stopping.set()
        log.info("Stopping")

    def _start_door(self, config: DoorConfig) -> None:
        from retinagate.hardware.gpio.lines import DoorLines  # gpiod is for Linux boxes with a relay only

        gate = self._service.gate
        self._parts["door lines"] = door = DoorLines(config, self._on_door_event)
        door.start()
        self._started.callback(door.stop)
        gate.door, gate.display.lamps = door, door.show

    def _on_door_event(self, event: "DoorEvent") -> None:
        if self._status:
            self._status.wake()
        if event not in ("opened", "closed"):
            self._service.audit(Event(Kind.DOOR, reason=event))

    def _start_control(self) -> None:
        path = self._service.config.socket_path
        path.parent.mkdir(exist_ok=True)
        control = ControlServer(path, partial(dispatch, self._service))
        self._started.callback(control.close)
        self._service.workers.repeat("control", control.accept_next)

    def _start_broker(self, config: MqttConfig) -> None:
        service = self._service
        self._parts["broker link"] = reporter = Reporter(
            config, service.config.device_id, Outbox(service), Desk(service)
        )
        service.broker, service.gate.publish = reporter.link, reporter.publish_decision
        service.store.audit.watch(reporter.audit_grew)
        reporter.start()
        self._started.callback(reporter.stop)
        self._status = StatusPublisher(service, reporter.publish_status)
        service.workers.repeat("status", self._status.step)
