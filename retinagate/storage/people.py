"""Finding and changing people. Each change is audited in its own transaction."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from retinagate.access.audit import Event, Kind
from retinagate.access.enrolment import MAX_TEMPLATES
from retinagate.access.person import Capture, Person, clean_name
from retinagate.errors import UsageError
from retinagate.storage.directory import Entry
from retinagate.storage.errors import UnknownPerson
from retinagate.storage.records import Records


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

    def refuse_changes(self, why: str | None) -> None:
        """Until called with None, only the site may change people."""
        self._ledger.set("not_the_writer", why)

    def require_writer(self) -> None:
        if why_not := self._ledger.get("not_the_writer"):
            raise UsageError(why_not)

    def add(self, person: Person, captures: Sequence[Capture], actor: str | None = None) -> Person:
        with self._database.transaction():
            return self._save(person, Event(Kind.ENROLLED, reason="new", actor=actor), captures)

    def add_captures(
        self, person_id: str, captures: Sequence[Capture], actor: str | None = None, *, replace: bool = False
    ) -> Person:
        """Consent is given anew with each enrolment."""
        with self._database.transaction():
            if not replace and self.template_count(person_id) + len(captures) > MAX_TEMPLATES:
                raise UsageError(f"a person has at most {MAX_TEMPLATES} templates; use --replace")
            person = self._changed(person_id, consent=datetime.now(UTC), consent_by=actor or "")
            event = Event(Kind.ENROLLED, reason="replace" if replace else "add_eye", actor=actor)
            return self._save(person, event, captures, keep_templates=not replace)

    def change(self, person_id: str, actor: str | None = None, **fields: Any) -> Person:
        with self._database.transaction():
            event = Event(Kind.CHANGED, actor=actor, detail=", ".join(sorted(fields)))
            return self._save(self._changed(person_id, **fields), event)

    def set_enabled(self, person_id: str, enabled: bool, actor: str | None = None) -> Person:
        """At a site's door this holds for that door alone, and cannot overrule the station."""
        event = Event(Kind.ENABLED if enabled else Kind.DISABLED, actor=actor)
        with self._database.transaction():
            person = self._changed(person_id)
            if self.is_writer:
                self._ledger.next("version")  # the site's list changes, though the person's record does not
                person = replace(person, enabled=enabled, disabled_here=False)
            elif enabled and not person.enabled and not person.disabled_here:
                why_not = self._ledger.get("not_the_writer")
                raise UsageError(f"{person.name!r} is disabled in the whole site, and {why_not}")
            else:
                person, event = (
                    replace(person, disabled_here=not enabled),
                    replace(event, detail="at this door"),
                )
            self.accept(person, None, event)
            return person

    def disable_all_named(self, name: str, actor: str | None = None) -> list[Person]:
        """A revocation never waits for the question of who was meant."""
        with self._database.transaction():
            return [
                self.set_enabled(each, False, actor) for each in self.ids_of(name) or [self.require(name)]
            ]

    def remove(self, person_id: str, actor: str | None = None) -> None:
        with self._database.transaction():
            self.require_writer()
            self._ledger.next("version")
            self.discard(person_id, actor)

    def remove_if_expired(self, person_id: str, now: datetime) -> None:
        with self._database.transaction():
            if (entry := self._directory.get(person_id)) and entry.has_expired(now):
                self.remove(person_id, "retention")

    # The site writes through the methods below, which ask nobody's leave.

    def discard(self, person_id: str, actor: str | None) -> None:
        with self._database.transaction():
            self._erase(person_id)
            self._audit.append(Event(Kind.REMOVED, person_id=person_id, actor=actor))

    def accept(self, person: Person, captures: Sequence[Capture] | None, event: Event | None = None) -> None:
        """Keep a record just as it is given. None for captures keeps the stored ones."""
        with self._database.transaction():
            self._write(person, captures or (), keep_templates=captures is None)
            if event:
                self._audit.append(replace(event, person_id=person.id))

    def _changed(self, person_id: str, **fields: Any) -> Person:
        person = self.get(person_id)
        if person is None:
            raise UnknownPerson("that person is no longer enrolled")
        return replace(person, **fields)

    def _save(
        self, person: Person, event: Event, captures: Sequence[Capture] = (), *, keep_templates: bool = True
    ) -> Person:
        self.require_writer()
        if person.awaiting_update:
            raise UsageError(f"the newest record of {person.name!r} has not come back from the doors yet")
        name = clean_name(person.name)
        if set(self.ids_of(name)) - {person.id}:
            raise UsageError(f"someone is enrolled as {name!r} already")
        if person.account and (owner := self._account_owner(person.account)) not in (None, person.id):
            raise UsageError(f"the account {person.account!r} is linked to {self.name_of(owner)!r} already")
        person = replace(person, name=name, version=self._ledger.next("version"), signature="")
        self._write(person, captures, keep_templates=keep_templates)
        self._audit.append(replace(event, person_id=person.id))
        return person

    def _account_owner(self, account: str) -> str | None:
        return next((person_id for person_id, entry in self._directory if entry.account == account), None)
