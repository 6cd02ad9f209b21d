"""The form of a remote request, and the limit on how many may come."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from retinagate.access.badge import Badge
from retinagate.config.loading import describe_errors
from retinagate.errors import RetinagateError, UsageError

NAMES = ("verify", "disable", "lockdown", "open")
WITH_USER = ("verify", "disable")
MAX_REQUEST_BYTES = 4096
MAX_LIFETIME = 30.0  # s
RATE, BURST = 10.0, 200.0  # requests a second, and at once


@dataclass(frozen=True)
class Request:
    name: str
    id: str
    expires: datetime
    user: str | None = None  # always set for `disable`
    badge: Badge | None = None  # `verify` has this or a user


class RequestRefused(RetinagateError):
    """`code` is one fixed word for programs."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class _Addressed(BaseModel, strict=True):
    id: Annotated[str, Field(pattern=r"^[\x20-\x7e]{1,128}$")]


class _Body(_Addressed, strict=True, extra="forbid"):
    """Closed, so that {"on": false} can never be read as a plain lockdown."""

    expires: AwareDatetime
    user: Annotated[str, Field(min_length=1, max_length=256)] | None = None
    badge: str | None = None


def parse_request(name: str, payload: bytes, now: datetime) -> Request:
    if len(payload) > MAX_REQUEST_BYTES:
        raise RequestRefused("malformed", f"A request has at most {MAX_REQUEST_BYTES} bytes.")
    try:
        body = _Body.model_validate_json(payload)
    except ValidationError as error:
        raise RequestRefused("malformed", describe_errors(error)) from None
    if "badge" in body.model_fields_set and (name != "verify" or body.user is not None):
        raise RequestRefused("malformed", "badge: only `verify` takes one, in place of `user`")
    try:
        badge = None if body.badge is None else Badge.parse(body.badge)
    except UsageError as error:
        raise RequestRefused("malformed", f"badge: {error}") from None
    if body.user is None and badge is None and name in WITH_USER:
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
    return Request(name, body.id, body.expires, body.user, badge)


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


def request_id(payload: bytes) -> str | None:
    try:
        return _Addressed.model_validate_json(payload[:MAX_REQUEST_BYTES]).id
    except ValidationError:
        return None
