"""Holidays, on which a schedule admits only if it names them."""

from datetime import date
from typing import Any

from retinagate.access.rules import Holiday
from retinagate.control.doors import warn_of_old_doors
from retinagate.control.protocol import Caller
from retinagate.control.service import Service, call
from retinagate.errors import UsageError
from retinagate.storage import rulebook


@call()
def every(service: Service, caller: Caller) -> list[dict[str, Any]]:
    return [_describe(service, each) for each in service.store.people.rules.holidays]


@call()
def add(service: Service, caller: Caller, first: str, last: str | None = None) -> dict[str, Any]:
    rulebook.add_holiday(service.store, holiday := _days(first, last), caller.actor)
    warn_of_old_doors(service, caller)
    return _describe(service, holiday)


@call()
def remove(service: Service, caller: Caller, first: str, last: str | None = None) -> dict[str, Any]:
    """Without `last`, the first day of a longer holiday stands for all of it, and any other for itself."""
    days = _days(first, last)
    if last is None:
        holidays = service.store.people.rules.holidays
        days = next((each for each in reversed(holidays) if each.first == days.first), days)
    rulebook.remove_holiday(service.store, days, caller.actor)
    return _describe(service, days)


def _days(first: str, last: str | None) -> Holiday:
    return Holiday(_day(first), _day(last or first))


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        raise UsageError(f"{text!r} is not a date that can be used; write 2030-12-25") from None


def _describe(service: Service, holiday: Holiday) -> dict[str, Any]:
    days = (holiday.last - holiday.first).days + 1
    return holiday.to_json() | {"days": days, "past": holiday.last < service.now().wall.date()}
