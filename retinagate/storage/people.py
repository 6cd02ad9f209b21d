"""Finding and changing people. Each change is audited in its own transaction."""

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from retinagate.access.audit import Event, Kind
from retinagate.access.enrolment import MAX_TEMPLATES
from retinagate.access.person import Capture, Person, clean_name
from retinagate.errors import UsageError
from retinagate.storage.directory import Entry
from retinagate.storage.errors import DamagedRecord, NotTheWriter, UnknownPerson
from retinagate.storage.holds import Holds, enrolment_id, id_of, new_id
from retinagate.storage.records import PersonRecord, Records

_LONGEST_STEP = 1024  # of the revision; an era has room for 8 million changes
_HOLDS_COPIES = ("holds", "holds again")  # nothing else proves a removal, so one damaged row must not lose it


class People(Records):
    def id_of(self, name: str) -> str | None:
        return next(iter(self.ids_of(name)), None)

    def ids_of(self, name: str) -> list[str]:
        """Several only in a site: after a conflict, or while two people's new names are on their way."""
        return self._directory.ids_of(name)

    def name_of(self, person_id: str) -> str | None:
        entry = self._directory.get(person_id)
        return entry.name if entry else None

    def require(self, name: str) -> str:
        """The id behind a name. An id serves as well, for a record too damaged to have a name."""
        if len(ids := self.ids_of(name)) > 1:
            raise UsageError(
                f"{len(ids)} people are named {name!r}, so nothing was done; see `site status`, "
                f"and give an id in place of the name: {', '.join(ids)}"
            )
        if ids:
            return ids[0]
        if name.isascii() and self._database.rows("SELECT 1 FROM people WHERE id = ?", name):
            return name
        raise UnknownPerson(f"nobody is enrolled as {name!r}")

    def require_record(self, person_id: str) -> PersonRecord:
        if record := self.record(person_id):
            return record
        raise UnknownPerson("that person is no longer enrolled")

    def with_account(self, account: str) -> Person | None:
        owner = self._account_owner(account)
        return self.get(owner) if owner else None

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
        with self._database.transaction():
            return self._save(PersonRecord(person), Event(Kind.ENROLLED, reason="new", actor=actor), captures)

    def add_captures(
        self, person_id: str, captures: Sequence[Capture], actor: str | None = None, *, replace: bool = False
    ) -> Person:
        """Consent is given anew with each enrolment."""
        with self._database.transaction():
            if not replace and self.template_count(person_id) + len(captures) > MAX_TEMPLATES:
                raise UsageError(f"a person has at most {MAX_TEMPLATES} templates; use --replace")
            record = self.require_record(person_id).changed(consent=datetime.now(UTC), consent_by=actor or "")
            event = Event(Kind.ENROLLED, reason="replace" if replace else "add_eye", actor=actor)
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
        with self._database.transaction():
            event = Event(Kind.CHANGED, actor=actor, detail=", ".join(sorted(fields)))
            return self._save(self.require_record(person_id).changed(**fields), event)

    def set_enabled(self, person_id: str, enabled: bool, actor: str | None = None) -> Person:
        with self._database.transaction():
            self.require_writer()
            record = replace(self.require_record(person_id).changed(enabled=enabled), disabled_here=False)
            if enabled:
                self._end(self.holds([person_id]).on(person_id))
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
            self._end([enrolment_id(person_id), *versions, *self.holds([person_id]).on(person_id)])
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
        self.require_writer()
        person = record.person
        if record.awaiting_update:
            raise UsageError(f"the newest record of {person.name!r} has not come back from the doors yet")
        name = clean_name(person.name)
        if set(self.ids_of(name)) - {person.id}:
            raise UsageError(f"someone is enrolled as {name!r} already")
        if person.account and (owner := self._account_owner(person.account)) not in (None, person.id):
            raise UsageError(f"the account {person.account!r} is linked to {self.name_of(owner)!r} already")
        self._end([record.version] if record.version else [])
        record = replace(record.changed(name=name), version=new_id(), signature="")
        self._write(record, captures, keep_templates=keep_templates)
        self._audit.append(replace(event, person_id=person.id))
        return record.person

    def _end(self, ids: Iterable[int]) -> None:
        if ids := set(ids):
            self.set_holds(self.holds().ending(ids))
        self.advance()

    def _account_owner(self, account: str) -> str | None:
        return next((person_id for person_id, entry in self._directory if entry.account == account), None)
