"""Changing groups and holidays. Each change is audited in its own transaction."""

from collections.abc import Sequence
from datetime import date, timedelta

from retinagate.access.audit import Event, Kind
from retinagate.access.person import name_key
from retinagate.access.rules import Group, Holiday, Rules
from retinagate.errors import UsageError
from retinagate.storage.holds import new_id
from retinagate.storage.store import Store

# Every list of a site carries all of them.
MAX_GROUPS = 500
MAX_HOLIDAYS = 1000
LONGEST_HOLIDAY = 366  # days

_DAY = timedelta(days=1)


def set_group(store: Store, group: Group, actor: str | None = None) -> None:
    with store.transaction():
        rules = store.people.rules
        old = rules.definitions(group.name)
        if not old and len(rules.groups) >= MAX_GROUPS:
            raise UsageError(f"there can be at most {MAX_GROUPS} groups")
        _replace(store, old, [group], Event(Kind.GROUP, reason="set", actor=actor, detail=group.name))


def remove_group(store: Store, name: str, actor: str | None = None) -> None:
    with store.transaction():
        old = store.people.require_group(name)
        if members := members_by_group(store).get(name_key(name)):
            raise UsageError(
                f"the group {old[0].name!r} still has members ({len(members)}), who would lose its limits. "
                "`users list --group` names them: give them other groups first"
            )
        _replace(store, old, [], Event(Kind.GROUP, reason="removed", actor=actor, detail=old[0].name))


def members_by_group(store: Store) -> dict[str, list[str]]:
    """Their ids, by the key of the group's name."""
    members: dict[str, list[str]] = {}
    for person_id, entry in store.people.entries().items():
        for group in entry.groups:
            members.setdefault(name_key(group), []).append(person_id)
    return members


def add_holiday(store: Store, holiday: Holiday, actor: str | None = None) -> None:
    if holiday.last < holiday.first:
        raise UsageError("the holiday would end before it begins; give the first day first")
    if (holiday.last - holiday.first).days >= LONGEST_HOLIDAY:
        raise UsageError(f"a holiday lasts at most {LONGEST_HOLIDAY} days; check the two years")
    people = store.people
    with store.transaction():
        holidays = people.rules.holidays
        if len(holidays) >= MAX_HOLIDAYS:
            raise UsageError(f"there can be at most {MAX_HOLIDAYS} holidays; remove past ones")
        same = [each for each in holidays if each == holiday]
        _replace(store, same, [holiday], _holiday_event("added", holiday, actor))
        unmarked = [each.id for each in people.all() if each.schedule and not each.keeps_holidays]
        people.change_many({each: {"keeps_holidays": True} for each in unmarked}, actor)


def remove_holiday(store: Store, days: Holiday, actor: str | None = None) -> None:
    """Those days become ordinary ones. The rest of a longer holiday stays."""
    with store.transaction():
        store.people.require_writer()
        old = [h for h in store.people.rules.holidays if max(h.first, days.first) <= min(h.last, days.last)]
        if not old:
            raise UsageError(f"there is no holiday on {_span(days)}; `holidays list` shows them")
        rest = [Holiday(each.first, days.first - _DAY) for each in old if each.first < days.first]
        rest += [Holiday(days.last + _DAY, each.last) for each in old if each.last > days.last]
        _replace(store, old, rest, _holiday_event("removed", days, actor))


def _replace(store: Store, old: Sequence[object], new: Sequence[Group | Holiday], event: Event) -> None:
    people = store.people
    people.require_writer()
    ended = {each for each, rule in people.rules.by_id.items() if rule in old}
    people.set_rules(people.rules.without(ended).join(Rules({new_id(): rule for rule in new})))
    people.end(ended)
    store.record(event)


def _holiday_event(reason: str, days: Holiday, actor: str | None) -> Event:
    return Event(Kind.HOLIDAY, reason=reason, actor=actor, detail=_span(days))


def _span(days: Holiday) -> str:
    return " to ".join(map(date.isoformat, dict.fromkeys((days.first, days.last))))
