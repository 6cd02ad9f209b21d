"""Narrows the list of people."""

from collections.abc import Callable
from datetime import datetime
from typing import Literal

from retinagate.access.badge import Badge
from retinagate.access.person import Person, folded, name_key, number_key
from retinagate.access.rules import Rules
from retinagate.storage.directory import Entry
from retinagate.storage.people import People

State = Literal["enabled", "disabled", "expired", "not_enrolled", "card_only", "no_badge"]

_CARD_ONLY: dict[State | None, bool] = {"card_only": True, "not_enrolled": False}  # only a record tells


def find_people(
    people: People,
    now: datetime,
    search: str = "",
    group: str | None = None,
    door: str | None = None,
    badge: str | None = None,
    state: State | None = None,
    takes: Callable[[Badge], bool] = lambda badge: True,  # at a panel, a badge counts only if it fits
) -> list[Person]:
    """By name. The directory answers most of it, so that only the records that are wanted are read."""
    ids = list(_in_directory(people, now, search, group, badge, state, takes))
    card_only, rules = _CARD_ONLY.get(state), people.rules
    found = (record.person for record in people.records(ids if len(ids) < len(people) else None))
    return [
        each
        for each in found
        if card_only in (None, each.card_only) and (not door or has_door(each, door, rules))
    ]


def find_ids(
    people: People,
    now: datetime,
    search: str,
    group: str | None,
    badge: str | None,
    state: State | None,
    takes: Callable[[Badge], bool],
    card_only: Callable[[], list[Person]],
) -> list[str]:
    """By name, and without reading a record."""
    found = _in_directory(people, now, search, group, badge, state, takes)
    if state in _CARD_ONLY:
        ids = {person.id for person in card_only()}
        found = {each: entry for each, entry in found.items() if (each in ids) == _CARD_ONLY[state]}
    return sorted(found, key=lambda each: found[each].name.casefold())


def _in_directory(
    people: People,
    now: datetime,
    search: str,
    group: str | None,
    badge: str | None,
    state: State | None,
    takes: Callable[[Badge], bool],
) -> dict[str, Entry]:
    words, in_group = (
        folded(search).replace(",", " ").split(),
        group and name_key(people.require_group(group)[0].name),
    )
    held = badge and Badge.parse(badge).text
    states: dict[State | None, Callable[[Entry], object]] = {
        None: lambda entry: True,
        "enabled": lambda entry: not entry.is_disabled,
        "disabled": lambda entry: entry.is_disabled,
        "expired": lambda entry: entry.has_expired(now),
        "not_enrolled": lambda entry: not entry.templates,
        "card_only": lambda entry: True,
        "no_badge": lambda entry: not any(takes(Badge.parse(each)) for each in entry.badges),
    }
    return {
        person_id: entry
        for person_id, entry in people.entries().items()
        if states[state](entry)
        and (not held or held in entry.badges)
        and (not in_group or in_group in map(name_key, entry.groups))
        and (not words or _matches(entry, words))
    }


def _matches(entry: Entry, words: list[str]) -> bool:
    text = folded(f"{entry.name} {entry.number or ''} {entry.account or ''}")
    return all(
        word in text or (entry.number and number_key(word) == number_key(entry.number)) for word in words
    )


def has_door(person: Person, door: str, rules: Rules) -> bool:
    groups = [rules.definitions(name) for name in person.groups]
    through = (group and all(each.doors is None or door in each.doors for each in group) for group in groups)
    return (person.doors is None or door in person.doors) and (not groups or any(through))
