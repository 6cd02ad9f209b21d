"""Who may make which call. A call that is not named here is closed to every operator and to the console."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from retinagate.access.operator import Operator, Role
from retinagate.control.protocol import Caller, NotPermitted, SignedOut
from retinagate.control.service import Service
from retinagate.storage import operators

WITHOUT_SESSION = ("operators.sign_in", "door.screen")  # all that the console's account may do by itself
LEAST_ROLE = {
    name: role
    for role, names in {
        Role.VIEWER: (
            *("operators.me", "operators.sign_out", "operators.set_passphrase"),
            *("health.status", "site.doors", "log.history"),
            *("users.page", "users.show", "groups.every", "holidays.every"),
        ),
        Role.ENROLLER: (
            *("users.add", "users.rename", "users.set_limits", "users.set_enabled", "users.remove"),
            *("users.export_page", "staff.load", "eyes.enroll", "eyes.remove", "view.live", "view.lens"),
        ),
        Role.ADMIN: (
            *("door.open_once", "door.lockdown", "site.lockdown", "users.export"),
            *("groups.set_limits", "groups.remove", "holidays.add", "holidays.remove"),
            *("operators.every", "operators.add", "operators.remove"),
        ),
    }.items()
    for name in names
}


def calls_of(role: Role) -> list[str]:
    return [name for name, least in LEAST_ROLE.items() if role.includes(least)]


def authorise(service: Service, caller: Caller, name: str, open_to_anyone: bool) -> Caller:
    """The caller as the call sees them. With a session even root has no more than its operator's role."""
    token = caller.session
    if token is None or not (caller.trusted or caller.is_console):
        if caller.trusted or (name in WITHOUT_SESSION if caller.is_console else open_to_anyone):
            return caller
        raise NotPermitted("Only root and the daemon's user may do this.")
    if not (operator := _signed_in(service, token)):
        raise SignedOut("Your session has ended. Sign in again.")
    if name not in LEAST_ROLE:
        raise NotPermitted("No operator may do this. It needs a command on the box.")
    _require(operator, LEAST_ROLE[name], "This")
    return replace(
        caller,
        trusted=False,
        operator=operator,
        is_gone=lambda: caller.is_gone() or not _signed_in(service, token),  # which ends a live picture too
    )


def guard_logins(caller: Caller, account: object) -> None:
    """Or an enroller could link their own eye to root's account."""
    if account and caller.operator:
        _require(caller.operator, Role.ADMIN, "Linking an eye to a login account")


def guard_badges(caller: Caller, arguments: Mapping[str, Any]) -> None:
    """A search by badge would let a viewer guess one."""
    if arguments.get("badge") and caller.operator:
        _require(caller.operator, Role.ENROLLER, "Searching by badge")


def visible_to(caller: Caller, result: Any) -> Any:
    """Badges are credentials, so no result gives them to a viewer."""
    return _without_badges(result) if caller.operator and caller.operator.role is Role.VIEWER else result


def _without_badges(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: None if key == "badges" else _without_badges(each) for key, each in value.items()}
    return [_without_badges(each) for each in value] if isinstance(value, list) else value


def _signed_in(service: Service, token: str) -> Operator | None:
    """A removal or a new passphrase leaves the session's operator unlike the stored one."""
    operator = service.sessions.use(token, time.monotonic())
    return operator if operator and operator == operators.find(service.store, operator.name) else None


def _require(operator: Operator, least: Role, what: str) -> None:
    if not operator.role.includes(least):
        raise NotPermitted(f"{what} needs the role {least}, and yours is {operator.role}.")
