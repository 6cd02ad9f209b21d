"""The one object that every command calls, inside the daemon or in the command's own process."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Self

from retinagate.access.claims import Claims
from retinagate.access.clock import Now, clock_is_trusted
from retinagate.config import Config
from retinagate.daemon.gate import Gate
from retinagate.daemon.journal import Journal
from retinagate.daemon.site import SiteMember
from retinagate.daemon.time_limits import TimeLimits
from retinagate.daemon.workers import Workers
from retinagate.errors import RetinagateError
from retinagate.hardware.clock import ClockSignals
from retinagate.storage.keys import key_source, read_key
from retinagate.storage.store import Store

if TYPE_CHECKING:
    from retinagate.daemon.matcher import Matcher
    from retinagate.daemon.reader import Reader
    from retinagate.hardware.camera.frame import Camera
    from retinagate.mqtt.link import Link


class Service:
    """Holds the store's lock until it is closed. Loads no imaging library before a call needs one."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.store = Store.open(config.state_dir, read_key(key_source(config.key_file)))
        self.journal = Journal(self.store)
        self.audit = self.journal.note
        self.gate = Gate(self.store, self.journal, config.device_id, self.now)
        self.claims = Claims()
        self.time_limits = TimeLimits(self.store.people)
        self.enrolling = threading.Lock()  # so that two enrolments cannot both find an eye free
        self.stopping = threading.Event()
        self.workers = Workers(self.stopping)
        self.site = SiteMember(self)
        self.started = time.monotonic()
        self._clock = ClockSignals(config.clock)
        self._matcher: Matcher | None = None
        self._loading = threading.Lock()

        # The daemon fills these in.
        self.state = "stopped"
        self.reader: Reader | None = None
        self.broker: Link | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stopping.set()
        self.store.close()

    def now(self) -> Now:
        wall = datetime.now().astimezone()
        synchronised = self._clock.synchronized()
        trusted = clock_is_trusted(
            wall,
            synchronised=synchronised,
            battery_backed=not synchronised and self._clock.battery_backed(),
            latest_record=self.store.audit.latest_time,
        )
        return Now(wall, time.monotonic(), trusted)

    @property
    def matcher(self) -> "Matcher":
        from retinagate.daemon.matcher import Matcher

        with self._loading:
            if self._matcher is None:
                self._matcher = Matcher(self.store.people, self.config.access.false_accept_rate)
            return self._matcher

    @contextmanager
    def borrow_camera(
        self, timeout: float, say: Callable[[str], None] = lambda text: None, interrupt: bool = False
    ) -> Iterator["Camera"]:
        """The camera for one user alone; meanwhile the door decides nothing. `timeout` bounds the wait."""
        if self.reader:
            with self.reader.shared.borrow(timeout, say, interrupt) as camera:
                yield camera
            return
        if self.state != "stopped":
            raise RetinagateError("The daemon is still starting. Try again in a moment.")
        from retinagate.hardware.camera.sources import open_camera

        camera = open_camera(self.config.camera)
        camera.start()
        try:
            yield camera
        finally:
            camera.stop()

    def start_worker(self, name: str, work: Callable[[], None]) -> None:
        """If `work` ends before `stopping` is set, the daemon exits for systemd to restart it."""
        self.workers.start(name, work)
