"""Finding and changing people. Each change is audited in its own transaction."""

import difflib
import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from retinagate.access.audit import Event, Kind
from retinagate.access.badge import Badge
from retinagate.access.enrolment import MAX_TEMPLATES
from retinagate.access.person import MAX_NAME_LENGTH, Capture, Person, clean_name, name_key, number_key
from retinagate.access.rules import Group, Rules
from retinagate.errors import UsageError
from retinagate.storage.directory import Entry
from retinagate.storage.errors import DamagedRecord, NotTheWriter, UnknownPerson
from retinagate.storage.holds import Holds, enrolment_id, id_of, new_id
from retinagate.storage.records import PersonRecord, Records
from retinagate.storage.uniqueness import find_clashes

_LONGEST_STEP = 1024  # of the revision; an era has room for 8 million changes
_HOLDS_COPIES = ("holds", "holds again")  # nothing else proves a removal, so one damaged row must not lose it
_RULES_COPIES = ("rules", "rules again")


class People(Records):
    _parsed_rules: tuple[object, Rules] = None, Rules()  # the document, and what it says

    def id_of(self, name: str) -> str | None:
        """None also for namesakes: nothing may be done to the wrong one."""
        return _only(self.ids_of(name))

    def ids_of(self, name: str) -> list[str]:
        """Of everyone who has this name, or this number."""
        return self._directory.ids_with(("name", name_key(name)), ("number", number_key(name)))

    def meant_by(self, name: str, number: str | None) -> str | None:
        """Whom a name and a number mean together. None is someone new, who may be a namesake."""
        if number is None:
            return self.require(name) if self.ids_of(name) else None
        if numbered := self._directory.ids_with(("number", number_key(number))):
            return self.require(number) if len(numbered) > 1 else numbered[0]
        return _only([each for each in self.ids_of(name) if (e := self.entry(each)) and not e.number])

    def to_enrol(self, name: str, number: str | None) -> Person | None:
        """As `meant_by`, but a mistyped number must not give an eye to somebody else."""
        person = self.get(person_id) if (person_id := self.meant_by(name, number)) else None
        if person and person.id not in self.ids_of(name):
            raise UsageError(f"the number {number} belongs to {person.name!r}")
        return person

    def check_fit(self, people: Sequence[Person]) -> None:
        """Raises if they could not all be stored."""
        for person in people:
            self._groups_of(person)
        for cause in self.clashes(people).values():
            raise UsageError(cause)

    def clashes(self, people: Sequence[Person]) -> dict[str, str]:
        return find_clashes(self._directory, people)

    def name_of(self, person_id: str) -> str | None:
        entry = self._directory.get(person_id)
        return entry.name if entry else None

    def all_called(self, name: str) -> list[str]:
        """As `ids_of`, or the one who has this id. That comes first, or a name could take an id's place."""
        is_id = name.isascii() and self._database.rows("SELECT 1 FROM people WHERE id = ?", name)
        return [name] if is_id else self.ids_of(name)

    def require(self, name: str) -> str:
        """The id behind a name or a number. An id serves as well, for a record too damaged to have a name."""
        if len(ids := self.all_called(name)) > 1:
            numbers = {entry.number for each in ids if (entry := self.entry(each)) and entry.number}
            remedy = (
                f"give the number in place of the name: {', '.join(sorted(numbers))}"
                if len(numbers) == len(ids)
                else f"see `site status`, and give an id in place of the name: {', '.join(ids)}"
            )
            raise UsageError(f"{len(ids)} people are named {name!r}, so nothing was done; {remedy}")
        if ids:
            return ids[0]
        names = {name_key(entry.name): entry.name for _, entry in self._directory}
        raise UnknownPerson(f"nobody is enrolled as {name!r}{_suggesting(name, names)}")

    def require_record(self, person_id: str) -> PersonRecord:
        if record := self.record(person_id):
            return record
        raise UnknownPerson("that person is no longer enrolled")

    def with_account(self, account: str) -> Person | None:
        owners = self._directory.ids_with(("account", account))
        return self.get(owners[0]) if owners else None

    def holder_of(self, badge: Badge) -> str | None:
        return _only(self._directory.ids_with(("badge", badge.text)))

    @property
    def rules(self) -> Rules:
        with self._database.lock:
            stored = next((each for each in map(self._ledger.document, _RULES_COPIES) if each), None)
            if stored is None:
                return Rules(damaged=bool(self._ledger.get("has rules")))
            if stored is not self._parsed_rules[0]:
                self._parsed_rules = stored, Rules.from_json(stored)
            return self._parsed_rules[1]

    def require_group(self, name: str) -> list[Group]:
        """Its definitions: more than one only after a conflict in a site."""
        if definitions := self.rules.definitions(name):
            return definitions
        names = {key: each[0].name for key, each in self.rules.groups.items()}
        raise UsageError(
            f"there is no group {name!r}{_suggesting(name, names) or '; `groups set` makes one'}"
        )

    def template_count(self, person_id: str) -> int:
        entry = self._directory.get(person_id)
        return len(entry.templates) if entry else 0

    def entry(self, person_id: str) -> Entry | None:
        return self._directory.get(person_id)

    def entries(self) -> dict[str, Entry]:
        with self._database.lock:
            return dict(self._directory)

    def expired(self, now: datetime) -> list[str]:
        return [person_id for person_id, entry in self._directory if entry.has_expired(now)]

    @property
    def is_writer(self) -> bool:
        return not self._ledger.get("not_the_writer")

    def set_writer(self, is_writer: bool) -> None:
        """A store that is not the writer takes only `accept` and `discard`."""
        self._ledger.set("not_the_writer", not is_writer)

    def require_writer(self) -> None:
        if not self.is_writer:
            raise NotTheWriter("people cannot be changed at this box")

    def add(self, person: Person, captures: Sequence[Capture], actor: str | None = None) -> Person:
        event = (
            Event(Kind.ENROLLED, reason="new", actor=actor) if captures else Event(Kind.ADDED, actor=actor)
        )
        with self._database.transaction():
            return self._save(PersonRecord(person), event, captures)

    def add_captures(
        self, person_id: str, captures: Sequence[Capture], actor: str | None = None, *, replace: bool = False
    ) -> Person:
        """Consent is given anew with each enrolment."""
        with self._database.transaction():
            if not replace and self.template_count(person_id) + len(captures) > MAX_TEMPLATES:
                raise UsageError(f"a person has at most {MAX_TEMPLATES} templates; use --replace")
            record = self.require_record(person_id).changed(consent=datetime.now(UTC), consent_by=actor or "")
            reason = "replace" if replace else "add_eye" if self.template_count(person_id) else "new"
            event = Event(Kind.ENROLLED, reason=reason, actor=actor)
            return self._save(record, event, captures, keep_templates=not replace)

    def replace_eye(self, person_id: str, captures: Sequence[Capture], actor: str | None = None) -> Person:
        """`captures` are all that the person has from now on, the other eye's included."""
        with self._database.transaction():
            if len(captures) > MAX_TEMPLATES:
                raise UsageError(f"a person has at most {MAX_TEMPLATES} templates; use --replace")
            record = self.require_record(person_id).changed(consent=datetime.now(UTC), consent_by=actor or "")
            event = Event(Kind.ENROLLED, reason="replace_eye", actor=actor)
            return self._save(record, event, captures, keep_templates=False)

    def remove_eye(self, person_id: str, left: Sequence[Capture], actor: str | None = None) -> Person:
        with self._database.transaction():
            event = Event(Kind.CHANGED, actor=actor, detail="removed an eye")
            return self._save(self.require_record(person_id), event, left, keep_templates=False)

    def change(self, person_id: str, actor: str | None = None, **fields: Any) -> Person:
        return self.change_many({person_id: fields}, actor)[0]

    def change_many(
        self, changes: Mapping[str, Mapping[str, Any]], actor: str | None = None, new: Sequence[Person] = ()
    ) -> list[Person]:
        """All or none, and judged as a whole, so that two people can swap badges. `new` have no eyes."""
        with self._database.transaction():
            records = [self.require_record(each).changed(**fields) for each, fields in changes.items()]
            events = [
                Event(Kind.CHANGED, actor=actor, detail=", ".join(sorted(each))) for each in changes.values()
            ]
            records += map(PersonRecord, new)
            events += [
                Event(Kind.ADDED, actor=actor, detail="card_only" if p.card_only else None) for p in new
            ]
            people = [self._put(record, event) for record, event in zip(records, events, strict=True)]
            self._settle(records)
            return people

    def set_enabled(self, person_id: str, enabled: bool, actor: str | None = None) -> Person:
        with self._database.transaction():
            self.require_writer()
            record = replace(self.require_record(person_id).changed(enabled=enabled), disabled_here=False)
            if enabled:
                self.end(self.holds([person_id]).on(person_id))
                self.accept(record, None, Event(Kind.ENABLED, actor=actor))
            else:
                self.disable(person_id, actor)
            return record.person

    def disable(self, person_id: str, actor: str | None = None) -> None:
        """Needs neither the writer nor an intact record: nothing may stand in a revocation's way."""
        with self._database.transaction():
            self.set_holds(self.holds([person_id]).adding({person_id: new_id()}))
            self.advance()
            try:
                self.accept(self.require_record(person_id).changed(enabled=False), None)
            except DamagedRecord:
                if entry := self._directory.get(person_id):
                    self._directory.put(person_id, entry._replace(enabled=False))
                self._announce(person_id, False)
            self._audit.append(Event(Kind.DISABLED, person_id=person_id, actor=actor))

    def remove(self, person_id: str, actor: str | None = None) -> None:
        with self._database.transaction():
            self.require_writer()
            versions = [entry.version] if (entry := self._directory.get(person_id)) else []
            self.end([enrolment_id(person_id), *versions, *self.holds([person_id]).on(person_id)])
            self.discard(person_id, actor)

    def holds(self, person_ids: Iterable[str] = ()) -> Holds:
        """Any of these people whom the first release disabled get a hold that every copy names alike."""
        stored = next(filter(None, map(self._ledger.document, _HOLDS_COPIES)), None)
        holds, count = Holds.from_json(stored), self._ledger.get("version", 0)
        unnamed = (each for each in person_ids if not holds.on(each))
        disabled = (each for each in unnamed if (entry := self.entry(each)) and entry.is_disabled)
        return holds.adding({each: id_of("disabled", each, count) for each in disabled})

    @property
    def revision(self) -> int:
        """Grows with every change. It is 0 until the first, which begins an era in its upper 32 bits."""
        return int(self._ledger.get("revision", 0))

    # The site writes through the methods below, which ask nobody's leave.

    def set_holds(self, holds: Holds) -> None:
        with self._database.transaction():
            for name in _HOLDS_COPIES:
                self._ledger.set_document(name, holds.to_json())

    def set_rules(self, rules: Rules) -> None:
        with self._database.transaction():
            if rules != self.rules:
                for name in _RULES_COPIES:
                    self._ledger.set_document(name, rules.to_json())
                self._ledger.set("has rules", bool(rules.by_id))
                self._database.raise_format(2)

    def end(self, ids: Iterable[int]) -> None:
        """Notes a change, and the ids of whatever it replaces."""
        if ids := set(ids):
            self.set_holds(self.holds().ending(ids))
        self.advance()

    def advance(self, beyond: int = 0) -> int:
        """The step is random, so that a disk image that was put back seldom repeats a revision."""
        with self._database.transaction():
            start = beyond or self.revision or new_id() >> 32 << 32
            self._ledger.set("revision", start + 1 + secrets.randbelow(_LONGEST_STEP))
            return self.revision

    def end_era(self) -> None:
        self._ledger.set("revision", 0)

    def discard(self, person_id: str, actor: str | None) -> None:
        with self._database.transaction():
            self._erase(person_id)
            self._audit.append(Event(Kind.REMOVED, person_id=person_id, actor=actor))

    def accept(
        self, record: PersonRecord, captures: Sequence[Capture] | None, event: Event | None = None
    ) -> None:
        """Keep a record just as it is given. None for captures keeps the stored ones."""
        with self._database.transaction():
            self._write(record, captures or (), keep_templates=captures is None)
            if event:
                self._audit.append(replace(event, person_id=record.person.id))

    def _save(
        self,
        record: PersonRecord,
        event: Event,
        captures: Sequence[Capture] = (),
        *,
        keep_templates: bool = True,
    ) -> Person:
        person = self._put(record, event, captures, keep_templates=keep_templates)
        self._settle([record])
        return person

    def _put(
        self,
        record: PersonRecord,
        event: Event,
        captures: Sequence[Capture] = (),
        *,
        keep_templates: bool = True,
    ) -> Person:
        self.require_writer()
        person = record.person
        if record.awaiting_update:
            raise UsageError(f"the newest record of {person.name!r} has not come back from the doors yet")
        keeps_holidays = bool(person.schedule and (person.schedule.holiday_windows or self.rules.holidays))
        record = record.changed(
            name=clean_name(person.name), groups=self._groups_of(person), keeps_holidays=keeps_holidays
        )
        self._write(replace(record, version=new_id(), signature=""), captures, keep_templates=keep_templates)
        self._audit.append(replace(event, person_id=person.id))
        return record.person

    def _groups_of(self, person: Person) -> tuple[str, ...]:
        """A group that is new to them must exist, and is spelled as it is there."""
        had = entry.groups if (entry := self.entry(person.id)) else ()
        return tuple(each if each in had else self.require_group(each)[0].name for each in person.groups)

    def _settle(self, replaced: Sequence[PersonRecord]) -> None:
        """Ends the versions that were written over. A clash undoes the whole transaction."""
        for cause in self.clashes([each.person for each in replaced]).values():
            raise UsageError(cause)
        if replaced:
            self.end(each.version for each in replaced if each.version)


def _only(ids: Sequence[str]) -> str | None:
    return ids[0] if len(ids) == 1 else None


def _suggesting(name: str, names: Mapping[str, str]) -> str:
    """`names` are by their keys. Near ones hold all its words, in any order, or are spelled much like it."""
    key = name_key(name)[:MAX_NAME_LENGTH]
    words = key.replace(",", " ").split()
    near = sorted(each for each in names if words and all(word in each for word in words))[:3]
    near = near or difflib.get_close_matches(key, names, n=3, cutoff=0.7)
    return f"; did you mean {' or '.join(repr(names[each]) for each in near)}?" if near else ""
