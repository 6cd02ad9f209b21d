"""What a call works with, inside the daemon or in a command's own process."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from retinagate.access.claims import Claims
from retinagate.access.clock import Now
from retinagate.access.sessions import Guesses, Sessions
from retinagate.config.schema import Config
from retinagate.control.selections import Selection, TimeLimits, WithoutBadge
from retinagate.door.gate import Gate
from retinagate.site.member import SiteMember
from retinagate.storage.store import Store

if TYPE_CHECKING:  # a light command loads none of their libraries
    from retinagate.door.matcher import Matcher
    from retinagate.door.shared_camera import SharedCamera
    from retinagate.hardware.gpio.fixation import FixationLights
    from retinagate.hardware.gpio.lines import DoorLines
    from retinagate.hardware.osdp.card_reader import CardReader
    from retinagate.hardware.osdp.panel import Panel
    from retinagate.mqtt.reporter import Reporter
    from retinagate.recognition.lens import Lens

Function = TypeVar("Function", bound=Callable[..., Any])

CALLS: dict[
    str, tuple[Callable[..., Any], bool]
] = {}  # by name: the function, and whether anyone may call it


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
    panel: "Panel | None" = None
    card_reader: "CardReader | None" = None

    @property
    def buses(self) -> "dict[str, Panel | CardReader]":
        """By the name of their section in the config."""
        return {name: bus for name in ("panel", "card_reader") if (bus := getattr(self, name))}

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
    without_badge: WithoutBadge | None = None  # at a box that reports to a panel
    claims: Claims = field(default_factory=Claims)
    sessions: Sessions = field(default_factory=Sessions)
    guesses: Guesses = field(default_factory=Guesses)
    enrolling: threading.Lock = field(default_factory=threading.Lock)  # or two could find one eye free

    @cached_property
    def card_only(self) -> Selection:
        return Selection(self.store.people, lambda person: person.card_only)


def call(*, anyone: bool = False) -> Callable[[Function], Function]:
    """Offer `function(service, caller, **arguments)` of a module in `calls/` as `module.function`."""

    def offer(function: Function) -> Function:
        CALLS[f"{function.__module__.rpartition('.')[2]}.{function.__name__}"] = function, anyone
        return function

    return offer
