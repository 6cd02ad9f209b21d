"""Finds a call by its name, and checks the caller and the arguments before running it."""

import importlib
import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from retinagate.config.loading import describe_errors
from retinagate.control.permissions import authorise, guard_badges, visible_to
from retinagate.control.protocol import Caller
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
    "operators",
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
    caller = authorise(service, caller, name, open_to_anyone)
    guard_badges(caller, arguments)
    try:
        checked = _arguments_model(function).model_validate(arguments)
    except ValidationError as error:
        raise UsageError(describe_errors(error)) from None
    with explaining_refusals(service.store):
        return visible_to(caller, function(service, caller, **dict(checked)))


@cache
def _arguments_model(function: Callable[..., Any]) -> type[BaseModel]:
    parameters = list(inspect.signature(function).parameters.values())[2:]  # after service and caller
    fields: dict[str, Any] = {
        each.name: (each.annotation, ... if each.default is each.empty else each.default)
        for each in parameters
    }
    return create_model("Arguments", __config__=ConfigDict(extra="forbid"), **fields)
