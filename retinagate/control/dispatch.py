"""Finds a call by its name, and checks the caller and the arguments before running it."""

import importlib
import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from retinagate.config.loading import describe_errors
from retinagate.control.protocol import Caller, NotPermitted
from retinagate.control.service import CALLS, Service
from retinagate.errors import UsageError
from retinagate.site.state import explaining_refusals

# The modules of `calls/`. Each is imported at its first call, so a light command stays light.
GROUPS = (
    "buses",
    "camera",
    "data",
    "door",
    "eyes",
    "groups",
    "health",
    "holidays",
    "log",
    "site",
    "staff",
    "terminal",
    "users",
    "view",
)


def dispatch(service: Service, caller: Caller, name: str, arguments: Mapping[str, Any]) -> Any:
    if (group := name.partition(".")[0]) in GROUPS:
        importlib.import_module(f"retinagate.control.calls.{group}")
    if name not in CALLS:
        raise UsageError(f"The daemon has no call {name!r}. After an upgrade, restart it.")
    function, open_to_anyone = CALLS[name]
    if not (caller.trusted or open_to_anyone):
        raise NotPermitted("Only root and the daemon's user may do this.")
    try:
        checked = _arguments_model(function).model_validate(arguments)
    except ValidationError as error:
        raise UsageError(describe_errors(error)) from None
    with explaining_refusals(service.store):
        return function(service, caller, **dict(checked))


@cache
def _arguments_model(function: Callable[..., Any]) -> type[BaseModel]:
    parameters = list(inspect.signature(function).parameters.values())[2:]  # after service and caller
    fields: dict[str, Any] = {
        each.name: (each.annotation, ... if each.default is each.empty else each.default)
        for each in parameters
    }
    return create_model("Arguments", __config__=ConfigDict(extra="forbid"), **fields)
