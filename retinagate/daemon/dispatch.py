"""Finds a call by its name, and checks the caller and the arguments before running it."""

import importlib
import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from retinagate.config.loading import describe_errors
from retinagate.daemon.protocol import Caller, Refused
from retinagate.errors import UsageError

if TYPE_CHECKING:
    from retinagate.daemon.service import Service

# The modules of `calls/`. Each is imported at its first call, so a light command stays light.
GROUPS = ("camera", "checkup", "data", "door", "eyes", "health", "log", "site", "terminal", "users")


def dispatch(service: "Service", caller: Caller, name: str, arguments: Mapping[str, Any]) -> Any:
    function = _find(name)
    if not (caller.trusted or function.open_to_anyone):  # type: ignore[attr-defined]
        raise Refused("Only root and the daemon's user may do this.")
    try:
        checked = _arguments_model(function).model_validate(arguments)
    except ValidationError as error:
        raise UsageError(describe_errors(error)) from None
    return function(service, caller, **dict(checked))


def _find(name: str) -> Callable[..., Any]:
    group, _, member = name.partition(".")
    if group in GROUPS:
        function: Any = getattr(importlib.import_module(f"retinagate.daemon.calls.{group}"), member, None)
        if hasattr(function, "open_to_anyone"):
            return function  # type: ignore[no-any-return]
    raise UsageError(f"The daemon has no call {name!r}. After an upgrade, restart it.")


@cache
def _arguments_model(function: Callable[..., Any]) -> type[BaseModel]:
    parameters = list(inspect.signature(function).parameters.values())[2:]  # after service and caller
    fields: dict[str, Any] = {
        each.name: (each.annotation, ... if each.default is each.empty else each.default)
        for each in parameters
    }
    return create_model("Arguments", __config__=ConfigDict(extra="forbid"), **fields)
