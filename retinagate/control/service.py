"""What a call works with, inside the daemon or in a command's own process."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from retinagate.access.claims import Claims
from retinagate.access.clock import Now
from retinagate.config.schema import Config
from retinagate.door.gate import Gate
from retinagate.site.member import SiteMember
from retinagate.storage.errors import DamagedRecord
from retinagate.storage.people import People
from retinagate.storage.store import Store

if TYPE_CHECKING:  # a light command loads none of their libraries
    from retinagate.door.matcher import Matcher
    from retinagate.door.shared_camera import SharedCamera
    from retinagate.hardware.gpio.fixation import FixationLights
    from retinagate.hardware.gpio.lines import DoorLines
    from retinagate.mqtt.reporter import Reporter
    from retinagate.recognition.lens import Lens

Function = TypeVar("Function", bound=Callable[..., Any])

CALLS: dict[
    str, tuple[Callable[..., Any], bool]
] = {}  # by name: the function, and whether anyone may call it


class TimeLimits:
    """Whether anyone depends on the clock. The status asks often, so only changes are read again."""

    def __init__(self, people: People) -> None:
        self._people = people
        self._limited: set[str] | None = None
        self._changed: set[str] = set()
        self._lock = threading.Lock()

    def exist(self) -> bool:
        with self._lock:
            if self._limited is None:
                self._people.watch(lambda person_id, _: self._changed.add(person_id))
                self._limited = {person.id for person in self._people.all() if person.has_time_limits}
            for _ in range(len(self._changed)):
                person_id = self._changed.pop()
                self._limited.discard(person_id)
                with suppress(DamagedRecord):
                    if (person := self._people.get(person_id)) and person.has_time_limits:
                        self._limited.add(person_id)
            groups = self._people.rules.groups.values()
            return bool(self._limited) or any(each.schedule for group in groups for each in group)


@dataclass
class Lifecycle:
    state: Literal["stopped", "starting", "running", "stopping"]
    started: float = field(default_factory=time.monotonic)
    stopping: threading.Event = field(default_factory=threading.Event)


@dataclass(frozen=True)
class Devices:
    """What only a daemon holds."""

    camera: "SharedCamera"
    lens: "Lens"
    lines: "DoorLines | None"
    broker: "Reporter | None"

    @property
    def lights(self) -> "FixationLights | None":
        return self.lines.lights if self.lines else None


@dataclass(frozen=True)
class Service:
    config: Config
    store: Store
    now: Callable[[], Now]
    gate: Gate
    matcher: Callable[[], "Matcher"]  # loads the gallery at its first call
    site: SiteMember
    time_limits: TimeLimits
    lifecycle: Lifecycle
    devices: Devices | None
    claims: Claims = field(default_factory=Claims)
    enrolling: threading.Lock = field(default_factory=threading.Lock)  # or two could find one eye free


def call(*, anyone: bool = False) -> Callable[[Function], Function]:
    """Offer `function(service, caller, **arguments)` of a module in `calls/` as `module.function`."""

    def offer(function: Function) -> Function:
        CALLS[f"{function.__module__.rpartition('.')[2]}.{function.__name__}"] = function, anyone
        return function

    return offer
