"""Remote requests: their form, and the guards that each must pass before the door hears of it."""

import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Protocol

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from retinagate.config.loading import describe_errors
from retinagate.errors import RetinagateError
from retinagate.mqtt.connection import Message
from retinagate.mqtt.link import Link
from retinagate.mqtt.topics import encode, topic

NAMES = ("verify", "disable", "lockdown", "open")
WITH_USER = ("verify", "disable")
UNKNOWN = "unknown"  # stands for every other name, in the rate limit and the audit trail
MAX_NAME_LENGTH = 128  # characters; a longer one is not repeated in an answer's topic
MAX_REQUEST_BYTES = 4096
MAX_LIFETIME = 30.0  # s
RATE, BURST = 10.0, 200.0  # requests a second, and at once


@dataclass(frozen=True)
class Request:
    name: str
    id: str
    expires: datetime
    user: str | None = None  # always set for `verify` and `disable`


class RequestRefused(RetinagateError):
    """`code` is one fixed word for programs."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class RequestTarget(Protocol):
    """The door's side of a request."""

    def first_use(self, request: Request) -> bool:
        """Record the id durably. False if it was recorded before."""

    def carry_out(self, request: Request) -> Mapping[str, object]:
        """Act and audit. Returns further fields for the answer, or raises a RetinagateError."""

    def dropped(self, name: str, code: str) -> None:
        """Audit a request that a guard stopped."""


class _Addressed(BaseModel, strict=True):
    id: Annotated[str, Field(pattern=r"^[\x20-\x7e]{1,128}$")]


class _Body(_Addressed, strict=True, extra="forbid"):
    """Closed, so that {"on": false} can never be read as a plain lockdown."""

    expires: AwareDatetime
    user: Annotated[str, Field(min_length=1, max_length=256)] | None = None


def parse_request(name: str, payload: bytes, now: datetime) -> Request:
    if len(payload) > MAX_REQUEST_BYTES:
        raise RequestRefused("malformed", f"A request has at most {MAX_REQUEST_BYTES} bytes.")
    try:
        body = _Body.model_validate_json(payload)
    except ValidationError as error:
        raise RequestRefused("malformed", describe_errors(error)) from None
    if body.user is None and name in WITH_USER:
        raise RequestRefused("malformed", "user: is missing")
    if "user" in body.model_fields_set and name not in WITH_USER:  # the sender may think that it limits it
        raise RequestRefused("malformed", f"user: `{name}` takes none")
    remaining = (body.expires - now).total_seconds()
    if remaining <= 0:
        raise RequestRefused("stale", "The request has expired by the door's clock.")
    if remaining > MAX_LIFETIME:
        raise RequestRefused(
            "too_far_ahead", f"`expires` may be at most {MAX_LIFETIME:.0f} s ahead of the door's clock."
        )
    return Request(name, body.id, body.expires, body.user)


class RateLimit:
    """A token bucket."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._tokens, self._filled = BURST, clock()

    def allows(self) -> bool:
        now = self._clock()
        self._tokens, self._filled = min(BURST, self._tokens + (now - self._filled) * RATE), now
        if self._tokens < 1:
            return False
        self._tokens -= 1
        return True


class RequestGuard:
    def __init__(self, link: Link, device_id: str, enabled: Collection[str], target: RequestTarget) -> None:
        self._link = link
        self._device_id = device_id
        self._enabled = enabled
        self._target = target
        self._limits = {name: RateLimit() for name in (*NAMES, UNKNOWN)}  # a flood blocks no lockdown

    def listen(self) -> None:
        self._link.subscribe(topic(self._device_id, "request", "+"), self._answer)

    def _answer(self, message: Message) -> None:
        name = message.topic.rpartition("/")[2]
        if len(name) > MAX_NAME_LENGTH or not message.payload:  # an empty message only clears a retained one
            return
        answer: Mapping[str, object]
        try:
            request = self._admit(name if name in NAMES else UNKNOWN, message)
            answer = {"ok": True, **self._target.carry_out(request)}
        except RetinagateError as error:
            code = (
                error.code
                if isinstance(error, RequestRefused)
                else "refused"
                if error.exit_status == 2
                else "fault"
            )
            answer = {"ok": False, "error": code, "message": str(error)}
        reply = encode({**answer, "id": _id_of(message.payload)})
        self._link.publish(topic(self._device_id, "response", name), reply)

    def _admit(self, name: str, message: Message) -> Request:
        if not self._limits[name].allows():  # before any write, so that a flood cannot wear the disk
            raise RequestRefused("rate_limited", f"More than {RATE:.0f} requests a second.")
        try:
            if name == UNKNOWN:
                raise RequestRefused("unknown_request", f"The requests are {', '.join(NAMES)}.")
            if name not in self._enabled:
                raise RequestRefused(
                    "not_enabled", f"The door's config does not list {name!r} in mqtt.requests."
                )
            if self._is_retained(message):
                raise RequestRefused("retained", "A request must not be retained.")
            request = parse_request(name, message.payload, datetime.fromtimestamp(time.time(), UTC))
            if not self._target.first_use(request):
                raise RequestRefused("repeated", "A request with this id was seen before.")
        except RequestRefused as refusal:
            self._target.dropped(name, refusal.code)
            raise
        return request

    def _is_retained(self, message: Message) -> bool:
        """MQTT 3.1.1 clears the flag for a client that is subscribed already, so ask the broker."""
        if message.retained:
            return True
        connection = self._link.connection
        return connection is not None and connection.retained(message.topic, timeout=1) == message.payload


def _id_of(payload: bytes) -> str | None:
    try:
        return _Addressed.model_validate_json(payload[:MAX_REQUEST_BYTES]).id
    except ValidationError:
        return None
