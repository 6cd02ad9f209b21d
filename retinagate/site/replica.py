"""Makes a store's people agree with a signed list, and takes in the records that the list names."""

import base64
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from retinagate.access.audit import Event, Kind
from retinagate.access.person import Capture, Person
from retinagate.site.state import ACTOR, KEPT_OUT, ROSTER, DoorRole
from retinagate.site.wire.roster import Roster, Standing
from retinagate.site.wire.signing import Identity
from retinagate.storage.errors import DamagedRecord
from retinagate.storage.records import PersonRecord
from retinagate.storage.store import Store


def load_roster(store: Store, identity: Identity) -> Roster | None:
    """None until the station has let this door in."""
    stored = ROSTER.read(store)
    return Roster.read(identity, base64.b64decode(stored)) if stored else None


def follow(store: Store, roster: Roster, people: Mapping[str, Standing], concerned: Iterable[str]) -> None:
    with store.transaction():
        for person_id in concerned:
            entry, standing = store.people.entry(person_id), people.get(person_id)
            if entry is None:
                continue
            if standing is None:
                store.people.discard(person_id, ACTOR)
            elif entry.awaiting_update or standing != (entry.version, entry.enabled):
                set_standing(store, person_id, standing)
        ROSTER.write(store, base64.b64encode(roster.signed).decode())


def forget_roster(store: Store) -> None:
    """Admit nobody until the station has vouched for a list afresh."""
    with store.transaction():
        for record in store.people.records():
            if not record.awaiting_update:
                store.people.accept(replace(record, awaiting_update=True), None)
        ROSTER.write(store, None)


def remove_everyone(store: Store, actor: str | None) -> None:
    """Whoever was disabled here will be so again, should the door return to their site."""
    KEPT_OUT.write(store, sorted(disabled_here(store)))
    for person_id in store.people.entries().keys() | store.people.damaged:
        store.people.discard(person_id, actor)


def disabled_here(store: Store) -> set[str]:
    return set(KEPT_OUT.read(store)) | {
        each for each, entry in store.people.entries().items() if entry.disabled_here
    }


def disable_here(store: Store, person_ids: Set[str], actor: str) -> None:
    """Also those whose record has yet to come."""
    entries = store.people.entries()
    KEPT_OUT.write(store, sorted(set(KEPT_OUT.read(store)) | (person_ids - entries.keys())))
    for person_id in person_ids & entries.keys():
        if not entries[person_id].disabled_here:
            record, captures = _intact_or_stand_in(store, person_id)
            event = Event(Kind.DISABLED, actor=actor, detail="at this door")
            store.people.accept(replace(record, disabled_here=True), captures, event)


def set_standing(store: Store, person_id: str, standing: Standing) -> None:
    """A person whose record is not the listed one is kept out until it comes: it may hold new limits."""
    version, enabled = standing
    record, captures = _intact_or_stand_in(store, person_id)
    changed = record.changed(enabled=enabled)
    if version != record.version:
        changed = replace(changed, version=version, signature="", awaiting_update=True)
    elif record.signature:
        changed = replace(changed, awaiting_update=False)
    event = Event(Kind.ENABLED if enabled else Kind.DISABLED, actor=ACTOR)
    if changed != record:
        store.people.accept(changed, captures, event if enabled != record.person.enabled else None)


def receive(store: Store, record: PersonRecord, captures: Sequence[Capture], standing: Standing) -> bool:
    """False for any record but the listed one."""
    person_id, (version, enabled) = record.person.id, standing
    with store.transaction():
        entry = store.people.entry(person_id)
        if record.version != version or (entry and entry.version != version):
            return False
        record = record.changed(enabled=entry.enabled if entry else enabled)
        disabled = entry.disabled_here if entry else _take_kept_out(store, person_id)
        event = Event(Kind.CHANGED if entry else Kind.ENROLLED, actor=ACTOR)
        unchanged = entry and store.people.captures(person_id) == captures
        store.people.accept(replace(record, disabled_here=disabled), None if unchanged else captures, event)
        return True


def _intact_or_stand_in(store: Store, person_id: str) -> tuple[PersonRecord, list[Capture] | None]:
    """A stand-in has no templates, and replaces a damaged or absent record until the real one comes."""
    entry, damaged = store.people.entry(person_id), False
    try:
        if record := store.people.record(person_id):
            return record, None
    except DamagedRecord:
        damaged = True  # in doubt, stay shut
    person = Person(entry.name if entry else person_id, datetime.now(UTC), id=person_id)
    disabled = entry.disabled_here if entry else _take_kept_out(store, person_id) or damaged
    return PersonRecord(person, disabled_here=disabled, awaiting_update=True), []


def _take_kept_out(store: Store, person_id: str) -> bool:
    """From now on the person's own row says so, where `users enable` can lift it."""
    if person_id not in (kept_out := set(KEPT_OUT.read(store))):
        return False
    KEPT_OUT.write(store, sorted(kept_out - {person_id}))
    return True


def door_status(role: DoorRole, roster: Roster | None, missing: int) -> dict[str, Any]:
    """Against the last list that the door has heard."""
    if roster is None:
        return {"state": "expelled" if role.expelled else "joining", "missing": 0}
    return {"state": "behind" if missing else "current", "missing": missing}


def stored_door_status(store: Store, role: DoorRole) -> dict[str, Any]:
    roster, missing = load_roster(store, role.identity), 0
    if roster:
        listed = roster.people(roster.site_key(role.device_id, bytes.fromhex(role.door_key)))
        missing = len(listed) - sum(not entry.awaiting_update for entry in store.people.entries().values())
    return door_status(role, roster, missing)
