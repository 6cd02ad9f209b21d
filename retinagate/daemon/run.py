"""Builds the daemon's parts, starts them in order, and stops them in the reverse order."""

import ctypes
import gc
import logging
import os
import resource
import signal
import threading
import time
from contextlib import ExitStack, suppress
from functools import partial

from retinagate.access.audit import Event, Kind
from retinagate.config.schema import Config
from retinagate.control.borrowing import challenger_of
from retinagate.control.cards import on_card_read
from retinagate.control.dispatch import dispatch
from retinagate.control.protocol import uid_of
from retinagate.control.remote import RequestHandler
from retinagate.control.server import ControlServer
from retinagate.control.service import Devices, Lifecycle, Service
from retinagate.daemon.buses import build_buses
from retinagate.daemon.supervisor import TICK, Supervisor, notify_systemd
from retinagate.daemon.upkeep import StatusPublisher, Upkeep
from retinagate.daemon.wiring import build_service, open_store
from retinagate.door.frames import FrameAttempts
from retinagate.door.learning import Learner, stored_lens
from retinagate.door.loop import DoorLoop
from retinagate.door.shared_camera import SharedCamera
from retinagate.errors import RetinagateError
from retinagate.hardware.camera.sources import open_camera
from retinagate.hardware.gpio.contact import DoorEvent
from retinagate.mqtt.reporter import Reporter
from retinagate.mqtt.topics import topic
from retinagate.storage.errors import StoreBusy, StoreError
from retinagate.storage.store import Store

log = logging.getLogger(__name__)

LOCK_WAIT = 3.0  # s for a command that holds the store to end
LOADING = 0.02  # s to a person that systemd is asked to allow a slow board for the gallery
STOP_LIMIT = 10.0  # s for an orderly stop
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
LOCK_PAGES_IN_USE = 1 | 2 | 4  # MCL_CURRENT, MCL_FUTURE and MCL_ONFAULT

# Left alone, glibc keeps a heap for each thread, each as large as the largest picture that it has seen.
MALLOC_OPTIONS = {
    -8: 1,  # M_ARENA_MAX
    -3: 4 * 2**20,  # M_MMAP_THRESHOLD: bytes, more than a working array; a larger block goes back when freed
    -1: 16 * 2**20,  # M_TRIM_THRESHOLD: bytes of free heap that are kept for the next frame
}


def run(config: Config) -> None:
    """Returns after SIGTERM or SIGINT. Raises when only a new process can mend the door."""
    for option, value in MALLOC_OPTIONS.items():
        ctypes.CDLL(None).mallopt(option, value)
    with _await_store(config) as store, ExitStack() as started:
        news = threading.Event()  # for the status
        devices = _build_devices(config, store, news)
        service = build_service(config, store, devices)
        supervisor = Supervisor(service.lifecycle.stopping)
        try:
            _start(service, devices, supervisor, started, news)
            supervisor.watch()
        finally:
            _begin_stopping(service.lifecycle)


def _await_store(config: Config) -> Store:
    deadline = time.monotonic() + LOCK_WAIT
    while True:
        try:
            return open_store(config)
        except StoreBusy:
            if time.monotonic() > deadline:
                raise
            time.sleep(TICK)


def _build_devices(config: Config, store: Store, news: threading.Event) -> Devices:
    def on_door_event(event: DoorEvent) -> None:
        news.set()
        if event not in ("opened", "closed"):
            store.health.note_later(Event(Kind.DOOR, reason=event))

    lines, (panel, card_reader) = None, build_buses(config, store.health.note_later)
    if config.door:
        from retinagate.hardware.gpio.lines import DoorLines  # gpiod is for Linux boxes with a relay only

        lines = DoorLines(config.door, on_door_event, panel.outputs if panel else None)
    contact = bool(config.door and config.door.contact)
    broker = (
        Reporter(config.mqtt, config.device_id, store.audit, has_contact=contact) if config.mqtt else None
    )
    return Devices(
        SharedCamera(open_camera(config.camera)), stored_lens(store), lines, broker, panel, card_reader
    )


def build_door(service: Service, devices: Devices) -> tuple[DoorLoop, Learner]:
    store, matcher = service.store, service.matcher()
    attempts = FrameAttempts(devices.lens, challenger_of(service))
    loop = DoorLoop(
        service.config, devices.camera, service.claims, matcher, service.gate, store.health, attempts
    )
    return loop, Learner(store, devices.lens, matcher, attempts.stays)


def _start(
    service: Service, devices: Devices, supervisor: Supervisor, started: ExitStack, news: threading.Event
) -> None:
    """`started` undoes each step, the last one first."""
    config, store, lifecycle = service.config, service.store, service.lifecycle
    started.callback(_save_what_waits, service)
    if devices.lines:  # first, so that the relay is held inactive from the outset
        supervisor.start_part("door lines", devices.lines, started)
    control = ControlServer(config.socket_path, partial(dispatch, service), uid_of(config.console_account))
    started.callback(control.close)
    supervisor.repeat("control", control.accept_next)

    if (allowance := len(store.people) * LOADING) > 1:
        notify_systemd(f"EXTEND_TIMEOUT_USEC={round((60 + allowance) * 1e6)}")
    service.matcher()  # most of the start
    ctypes.CDLL(None).malloc_trim(0)  # a growing index leaves holes in the heap: 40 MB at 100,000 templates
    _stay_out_of_swap()  # only now: locked pages cannot be trimmed
    loop, learner = build_door(service, devices)
    started.callback(_save_lens, learner)
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: lifecycle.stopping.set())
    supervisor.start_part("camera", devices.camera.camera, started)
    store.health.note(Event(Kind.STARTED))
    supervisor.start("site", partial(service.site.run, lifecycle.stopping))
    service.site.await_list(lifecycle.stopping)  # before every way to open the door
    if devices.card_reader:
        devices.card_reader.on_read = partial(on_card_read, service)
    for name, bus in devices.buses.items():
        supervisor.start_part(name, bus, started)
    lifecycle.state = "running"

    if config.mqtt and (broker := devices.broker):
        requests = RequestHandler(service, broker.link, config.mqtt.requests)
        broker.link.subscribe(topic(config.device_id, "request", "+"), requests.answer)
        store.audit.watch(broker.audit_grew)
        supervisor.start_part("broker link", broker, started)
        supervisor.repeat("status", StatusPublisher(service, broker.publish_status, news).step)
    started.callback(store.health.note, Event(Kind.STOPPED))
    started.callback(supervisor.join, STOP_LIMIT / 2)
    gc.freeze()  # or else each full collection would walk the whole gallery, with someone waiting
    supervisor.repeat("door", loop.step)
    supervisor.repeat("upkeep", Upkeep(service, learner).step)
    notify_systemd("READY=1")
    log.info("Ready. People: %d. Camera: %s", len(store.people), config.camera.label)


def _save_what_waits(service: Service) -> None:
    service.store.health.catch_up()
    with suppress(StoreError):
        service.gate.save_state()


def _save_lens(learner: Learner) -> None:
    with suppress(StoreError):
        learner.save(now=True)


def _stay_out_of_swap() -> None:
    """The unit's MemorySwapMax= does nothing without the memory cgroup, as on a Raspberry Pi.

    Under a limit on locked memory an allocation would fail instead, so the unit lifts that limit.
    """
    unlimited = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] == resource.RLIM_INFINITY
    if unlimited and ctypes.CDLL(None).mlockall(LOCK_PAGES_IN_USE):
        log.warning("Cannot lock the daemon's memory, so the key and pictures may reach swap")


def _begin_stopping(lifecycle: Lifecycle) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    last_resort = threading.Timer(STOP_LIMIT, os._exit, [RetinagateError.exit_status])
    last_resort.daemon = True
    last_resort.start()  # a stalled thread may hold a lock that the stop needs
    notify_systemd("STOPPING=1")
    lifecycle.state = "stopping"
    lifecycle.stopping.set()
    log.info("Stopping")
