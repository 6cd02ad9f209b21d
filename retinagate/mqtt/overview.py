"""Every door on a broker, as a watcher sees it. A message that cannot be read is passed over."""

import threading
from collections import deque
from contextlib import suppress

from pydantic import BaseModel, ValidationError

from retinagate.mqtt.connection import Message
from retinagate.mqtt.link import Link
from retinagate.mqtt.topics import topic

SITE_PROGRESS = "retinagate-site/+/station/progress"
MAX_DOORS = 10_000
MAX_MESSAGE_BYTES = 2**20
RECENT_DECISIONS = 10


class HeardDecision(BaseModel, frozen=True):
    time: str
    outcome: str
    reason: str
    user: str | None = None


class CameraStatus(BaseModel, frozen=True):
    state: str | None = None
    fps: float | None = None


class Status(BaseModel, frozen=True):
    lockdown: bool = False
    wait_seconds: float = 0
    door: str | None = None
    problems: list[str] = []
    camera: CameraStatus = CameraStatus()
    people: int | None = None
    counts: dict[str, int] = {}
    latency_ms: dict[str, float | None] | None = None
    audit_backlog: int | None = None


class SiteState(BaseModel, frozen=True):
    state: str
    missing: int | None = None


class SiteProgress(BaseModel, frozen=True):
    doors: dict[str, SiteState]


class DoorView(BaseModel):
    device_id: str
    online: bool | None = None  # None until its availability is heard, which an ACL may prevent
    status: Status = Status()
    last_decision: HeardDecision | None = None
    site: SiteState | None = None

    @property
    def needs_attention(self) -> bool:
        behind = self.site is not None and self.site.state in ("behind", "left")
        shut = self.status.lockdown or self.status.wait_seconds > 0 or self.status.camera.state == "ended"
        return behind or shut or not self.online or bool(self.status.problems)


class Overview:
    def __init__(self, link: Link) -> None:
        self._lock = threading.Lock()
        self._doors: dict[str, DoorView] = {}
        self._sites: dict[str, SiteProgress] = {}
        self._recent: deque[tuple[str, HeardDecision]] = deque(maxlen=RECENT_DECISIONS)
        self.messages = 0
        link.on_connect(self._forget)  # a broker that lost its retained messages says nothing of them
        for pattern in (
            *(topic("+", leaf) for leaf in ("availability", "status", "decision")),
            SITE_PROGRESS,
        ):
            link.subscribe(pattern, self._take, qos=0)  # a broker limits its queue only for QoS 1

    def doors(self) -> list[DoorView]:
        """Those that need attention come first."""
        with self._lock:
            doors = {name: door.model_copy() for name, door in self._doors.items()}
            for site in self._sites.values():
                for name, state in site.doors.items():
                    doors.setdefault(name, DoorView(device_id=name)).site = state
        return sorted(doors.values(), key=lambda door: (not door.needs_attention, door.device_id))

    def recent_decisions(self) -> list[tuple[str, HeardDecision]]:
        with self._lock:
            return list(self._recent)

    def _forget(self) -> None:
        with self._lock:
            for door in self._doors.values():
                door.online = False

    def _take(self, message: Message) -> None:
        _, name, *_, leaf = message.topic.split("/")
        if len(message.payload) > MAX_MESSAGE_BYTES:
            return
        with self._lock, suppress(ValidationError):
            self.messages += 1
            if leaf == "progress":
                self._sites.pop(name, None)
                self._sites[name] = SiteProgress.model_validate_json(message.payload)
            elif not message.payload:  # someone cleared a retired door's retained messages
                self._doors.pop(name, None)
            elif name in self._doors or len(self._doors) < MAX_DOORS:
                self._update(self._doors.get(name) or DoorView(device_id=name), leaf, message.payload)

    def _update(self, door: DoorView, leaf: str, payload: bytes) -> None:
        if leaf == "availability":
            door.online = payload == b"online"
        elif leaf == "status":
            door.status = Status.model_validate_json(payload)
        else:
            door.last_decision = HeardDecision.model_validate_json(payload)
            self._recent.appendleft((door.device_id, door.last_decision))
        self._doors[door.device_id] = door
