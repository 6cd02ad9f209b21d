"""Groups and holidays: the rules that hold for many people at once."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import Any, Self

from retinagate.access.person import name_key
from retinagate.access.schedule import Schedule


@dataclass(frozen=True)
class Group:
    name: str
    schedule: Schedule | None = None
    doors: frozenset[str] | None = None  # device ids; None means every door

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "schedule": self.schedule and self.schedule.text,
            "doors": None if self.doors is None else sorted(self.doors),
        }


@dataclass(frozen=True)
class Holiday:
    first: date
    last: date

    def covers(self, day: date) -> bool:
        return self.first <= day <= self.last

    def to_json(self) -> dict[str, Any]:
        return {"first": self.first.isoformat(), "last": self.last.isoformat()}


@dataclass(frozen=True)
class Rules:
    """Each rule has an id of its own, and a change replaces it, so two copies join by their union.

    A group that both copies changed then has two definitions. It admits only where and when both do.
    """

    by_id: Mapping[int, Group | Holiday] = field(default_factory=dict)
    damaged: bool = False  # the store has lost them

    def definitions(self, group: str) -> list[Group]:
        return self.groups.get(name_key(group), [])

    @cached_property
    def groups(self) -> dict[str, list[Group]]:
        """The definitions, by the key of their name."""
        groups: dict[str, list[Group]] = {}
        for _, rule in sorted(self.by_id.items()):
            if isinstance(rule, Group):
                groups.setdefault(name_key(rule.name), []).append(rule)
        return groups

    @cached_property
    def holidays(self) -> list[Holiday]:
        holidays = {rule for rule in self.by_id.values() if isinstance(rule, Holiday)}
        return sorted(holidays, key=lambda each: (each.first, each.last))

    def is_holiday(self, day: date) -> bool:
        return any(each.covers(day) for each in self.holidays)

    def allows(self, schedule: Schedule, local: datetime) -> bool:
        today, yesterday = local.date(), local.date() - timedelta(days=1)
        return schedule.allows(
            local, holiday=self.is_holiday(today), after_holiday=self.is_holiday(yesterday)
        )

    def join(self, other: "Rules") -> "Rules":
        return Rules({**self.by_id, **other.by_id})

    def without(self, ids: Set[int]) -> "Rules":
        return Rules({each: rule for each, rule in self.by_id.items() if each not in ids})

    def to_json(self) -> dict[str, Any]:
        """The stored form, which every later version must read."""
        return {str(each): rule.to_json() for each, rule in self.by_id.items()}

    @classmethod
    def from_json(cls, rules: Mapping[str, Any]) -> Self:
        return cls({int(each): _rule(fields) for each, fields in rules.items()})


def _rule(fields: Mapping[str, Any]) -> Group | Holiday:
    if "first" in fields:
        return Holiday(date.fromisoformat(fields["first"]), date.fromisoformat(fields["last"]))
    schedule, doors = fields["schedule"], fields["doors"]
    return Group(
        fields["name"], schedule and Schedule.read(schedule), None if doors is None else frozenset(doors)
    )
