"""Makes the store's people agree with a staff list. It adds and changes, and never removes."""

import re
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any

from retinagate.access.person import Person, folded, name_key, number_key
from retinagate.control.staff.reading import Problem, Row, StaffList
from retinagate.errors import UsageError
from retinagate.storage.errors import DamagedRecord
from retinagate.storage.people import People

_BATCH = 500  # people in one transaction
_PAUSE = 0.15  # s between two, so that a decision, which takes the store's lock often, gets through
_UNIQUE = {"name", "number", "badges", "account"}
_UNLIMITED = "it has no group, unlike other rows, and so would open every door at every hour"


@dataclass(frozen=True)
class Change:
    row: int
    before: Person | None
    after: Person

    @cached_property
    def fields(self) -> dict[str, Any]:
        """Those that differ."""
        before = vars(self.before or Person("", None, id=self.after.id))
        return {name: value for name, value in vars(self.after).items() if value != before[name]}


@dataclass
class Import:
    changes: list[Change] = field(default_factory=list)  # one for each row, even if it changes nothing
    problems: list[Problem] = field(default_factory=list)
    doubts: list[Problem] = field(default_factory=list)  # about rows that would change something


def plan_import(people: People, staff: StaffList, actor: str, consent: datetime | None) -> Import:
    """Changes nothing, and keeps no door waiting."""
    people.require_writer()
    plan = _plan(people, staff, actor, consent)
    rows = {each.after.id: each.row for each in plan.changes}
    clashes = people.clashes([each.after for each in plan.changes if each.fields])
    plan.problems = sorted(plan.problems + [Problem(rows[each], cause) for each, cause in clashes.items()])
    due = {each.row for each in plan.changes if each.fields}
    plan.doubts = sorted(each for each in staff.doubts + _without_limits(plan.changes) if each.row in due)
    return plan


def carry_out(people: People, plan: Import, actor: str) -> None:
    """In batches, between which the door decides. After an interruption, a second import does the rest."""
    due = [each for each in plan.changes if each.fields]
    # A badge may pass from any of these to another, which only one transaction can do.
    passing = {each.row for each in due if each.before and _gives_up_something(each)}
    rest = [each for each in due if each.row not in passing]
    batches = [[each for each in due if each.row in passing]]
    batches += [rest[start : start + _BATCH] for start in range(0, len(rest), _BATCH)]
    for number, batch in enumerate(filter(None, batches)):
        time.sleep(_PAUSE if number else 0)
        changes = {each.after.id: each.fields for each in batch if each.before}
        people.change_many(changes, actor, [each.after for each in batch if not each.before])


def _without_limits(changes: list[Change]) -> list[Problem]:
    """Where people get their limits from groups, an empty cell gives a newcomer the most access of all."""
    if not any(each.after.groups for each in changes):
        return []
    new = ((each.row, each.after) for each in changes if each.before is None)
    return [Problem(row, _UNLIMITED) for row, p in new if not (p.groups or p.schedule or p.doors)]


def _gives_up_something(change: Change) -> bool:
    """A first number frees the name for a namesake."""
    return any(name == "number" or getattr(change.before, name) for name in _UNIQUE & change.fields.keys())


def _plan(people: People, staff: StaffList, actor: str, consent: datetime | None) -> Import:
    result, first_rows = Import(problems=list(staff.problems)), dict[object, int]()
    namesakes = Counter(name_key(row.name) for row in staff.rows if row.name)
    for row in staff.rows:
        try:
            before = _person_of(people, row, has_namesake=namesakes[name_key(row.name or "")] > 1)
            after = _after(people, before, row)
            who = (
                before.id if before else number_key(after.number) if after.number else (name_key(after.name),)
            )
            if (first := first_rows.setdefault(who, row.number)) != row.number:
                raise UsageError(f"row {first} is the same person; namesakes need a number each")
        except (UsageError, DamagedRecord) as error:
            result.problems.append(Problem(row.number, str(error)))
            continue
        if consent and not (after.consent or after.card_only):
            after = replace(after, consent=consent, consent_by=actor)
        result.changes.append(Change(row.number, before, after))
    return result


def _person_of(people: People, row: Row, *, has_namesake: bool) -> Person | None:
    number = row.fields.get("number")
    if (person_id := people.meant_by(row.name or "", number)) is None:
        return None
    record = people.require_record(person_id)
    if record.awaiting_update:
        raise UsageError(f"the newest record of {record.person.name!r} has not come back from the doors yet")
    if has_namesake and number and not record.person.number:
        raise UsageError(
            f"{record.person.name!r} is enrolled without a number, and several rows have that name; "
            "say which it is with `users set --number`"
        )
    if row.name and number and _is_someone_else(people, record.person, row.name):
        raise UsageError(
            f"the number {number} belongs to {record.person.name!r}. If that is this very person, run "
            "`users rename` first; if not, mend the number or remove that person"
        )
    return record.person


def _is_someone_else(people: People, person: Person, name: str) -> bool:
    """A reissued number, or a column sorted alone, would give one person's access to another's eye."""
    if name_key(name) == name_key(person.name):
        return False
    old, new = (set(re.findall(r"\w\w+", folded(each))) for each in (person.name, name))
    return not old & new or bool(people.ids_of(name))


def _after(people: People, before: Person | None, row: Row) -> Person:
    fields = dict(row.fields)
    if "groups" in fields:
        fields["groups"] = tuple(people.require_group(each)[0].name for each in fields["groups"])
    if before is None:
        if row.name is None:
            raise UsageError(f"nobody has the number {fields['number']}, and the row has no name")
        return Person(row.name, None, **fields)
    if row.name and before.number and fields.get("number"):  # only a number can show that a name has changed
        fields["name"] = row.name
    return replace(before, **{name: new for name, new in fields.items() if not _is_same(before, name, new)})


def _is_same(person: Person, name: str, new: Any) -> bool:
    """Another spelling, or another order, is no change."""
    old = getattr(person, name)
    if not (old and new):
        return False
    match name:
        case "name":
            return name_key(old) == name_key(new)
        case "number":
            return number_key(old) == number_key(new)
        case "badges" | "groups":
            return set(old) == set(new)
    return False
