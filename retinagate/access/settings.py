"""From what an operator typed to the fields of a person or a group."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from retinagate.access.badge import Badge
from retinagate.access.clock import parse_time
from retinagate.access.person import clean_name, clean_number, name_key
from retinagate.access.schedule import Schedule
from retinagate.config.values import check_device_id
from retinagate.errors import UsageError

MAX_GROUP_NAME_LENGTH = 64  # characters

_YES, _NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0")


class _Setting(NamedTuple):
    parse: Callable[[str], object]
    lifting: tuple[str, ...] = ("none",)  # the words that lift it
    lifted: object = None


def parse_limits(limits: Mapping[str, str]) -> dict[str, Any]:
    if unknown := limits.keys() - _SETTINGS.keys():
        raise UsageError(f"A person has no setting {min(unknown)!r}.")
    return {
        field: setting.lifted
        if limits[field].strip().lower() in setting.lifting
        else setting.parse(limits[field])
        for field, setting in _SETTINGS.items()
        if field in limits
    }


def clean_group_name(name: str) -> str:
    name = " ".join(clean_name(name).split())
    if len(name) > MAX_GROUP_NAME_LENGTH or len(items(name)) != 1 or name_key(name) == "none":
        raise UsageError(
            f"{name!r} cannot name a group: use at most {MAX_GROUP_NAME_LENGTH} characters, "
            "with no comma or semicolon, and not the word `none`"
        )
    return name


def items(text: str) -> list[str]:
    return [each.strip() for each in re.split(r"[,;\n]", text)]


def _account(text: str) -> str:
    if not re.fullmatch(r"\w[\w.@\\$-]{0,255}", text):
        raise UsageError(f"{text!r} is not the name of a login account.")
    return text


def _doors(text: str) -> frozenset[str]:
    doors = items(text)
    if "none" in doors:
        raise UsageError("Give device ids, or `all`. To shut every door to a person, use `users disable`.")
    try:
        return frozenset(map(check_device_id, doors))
    except ValueError as error:
        raise UsageError(f"Each of the doors in {text!r} {error}.") from None


def _badges(text: str) -> tuple[Badge, ...]:
    return tuple(dict.fromkeys(map(Badge.parse, items(text))))


def _groups(text: str) -> tuple[str, ...]:
    if not all(names := items(text)):  # an unset variable in a script must not lift every limit
        raise UsageError("A group's name is empty. To leave every group, write `none`.")
    return tuple({name_key(each): clean_group_name(each) for each in names}.values())


def _yes(text: str) -> bool:
    if text.strip().lower() not in _YES:
        raise UsageError(f"{text!r} is neither yes nor no.")
    return True


_SETTINGS = {
    "valid_from": _Setting(parse_time),
    "valid_until": _Setting(partial(parse_time, end_of_day=True)),
    "schedule": _Setting(Schedule.parse, ("none", "always")),
    "account": _Setting(_account),
    "doors": _Setting(_doors, ("all",)),
    "number": _Setting(clean_number),
    "badges": _Setting(_badges, lifted=()),
    "groups": _Setting(_groups, lifted=()),
    "card_only": _Setting(_yes, _NO, False),
}
