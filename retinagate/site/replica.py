"""Makes a store's people agree with a signed list, and takes in the records that the list names."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from retinagate.access.audit import Event, Kind
from retinagate.access.person import Capture, Person
from retinagate.access.rules import Rules
from retinagate.site.state import ACTOR, KEPT_OUT, OWN_HOLDS, save_rosters
from retinagate.site.wire.history import Standing
from retinagate.site.wire.roster import Roster
from retinagate.storage.errors import DamagedRecord
from retinagate.storage.holds import Holds, new_id
from retinagate.storage.records import PersonRecord
from retinagate.storage.store import Store


def follow(
    store: Store, rosters: Sequence[Roster], people: Mapping[str, Standing], concerned: Iterable[str]
) -> None:
    with store.transaction():
        for person_id in concerned:
            entry, standing = store.people.entry(person_id), people.get(person_id)
            if entry is None:
                continue
            if standing is None:
                store.people.discard(person_id, ACTOR)
            elif entry.awaiting_update or standing != (entry.version, entry.enabled):
                set_standing(store, person_id, standing)
        save_rosters(store, rosters)


def forget_roster(store: Store) -> None:
    """Admit nobody until the station has vouched for a list afresh."""
    with store.transaction():
        for record in store.people.records():
            if not record.awaiting_update:
                store.people.accept(replace(record, awaiting_update=True), None)
        save_rosters(store, [])


def remove_everyone(store: Store, actor: str | None) -> None:
    """Whoever was disabled here will be so again, should the door return to their site."""
    KEPT_OUT.write(store, sorted(disabled_here(store)))
    for person_id in store.people.entries().keys() | store.people.damaged:
        store.people.discard(person_id, actor)
    store.people.set_rules(Rules())


def disabled_here(store: Store) -> set[str]:
    return set(KEPT_OUT.read(store)) | {
        each for each, entry in store.people.entries().items() if entry.disabled_here
    }


def own_holds(store: Store) -> Holds:
    """What `users disable` has done at this door. The first release left a mark only, which gets an id."""
    holds = Holds.from_json(OWN_HOLDS.read(store))
    return holds.adding({each: new_id() for each in disabled_here(store) if not holds.on(each)})


def join_own_holds(store: Store, other: Holds, actor: str) -> None:
    with store.transaction():
        if (holds := own_holds(store).join(other)) != Holds.from_json(OWN_HOLDS.read(store)):
            set_own_holds(store, holds, actor)


def set_own_holds(store: Store, holds: Holds, actor: str | None) -> None:
    """They hold also for those whose record has yet to come."""
    with store.transaction():
        entries = store.people.entries()
        OWN_HOLDS.write(store, holds.to_json())
        KEPT_OUT.write(store, sorted(holds.live.keys() - entries.keys()))
        for person_id, entry in entries.items():
            if entry.disabled_here != (held := person_id in holds.live):
                record, captures = _intact_or_stand_in(store, person_id)
                event = Event(Kind.DISABLED if held else Kind.ENABLED, actor=actor, detail="at this door")
                store.people.accept(replace(record, disabled_here=held), captures, event)


def set_standing(store: Store, person_id: str, standing: Standing, actor: str = ACTOR) -> None:
    """A person whose record is not the listed one is kept out until it comes: it may hold new limits."""
    version, enabled = standing
    record, captures = _intact_or_stand_in(store, person_id)
    changed = record.changed(enabled=enabled)
    if version != record.version:
        changed = replace(changed, version=version, signature="", awaiting_update=True)
    elif record.signature:
        changed = replace(changed, awaiting_update=False)
    event = Event(Kind.ENABLED if enabled else Kind.DISABLED, actor=actor)
    if changed != record:
        store.people.accept(changed, captures, event if enabled != record.person.enabled else None)


def receive(
    store: Store, record: PersonRecord, captures: Sequence[Capture], standing: Standing, actor: str = ACTOR
) -> bool:
    """False for any record but the listed one."""
    person_id, (version, enabled) = record.person.id, standing
    with store.transaction():
        entry = store.people.entry(person_id)
        if record.version != version or (entry and entry.version != version):
            return False
        record = record.changed(enabled=entry.enabled if entry else enabled)
        disabled = entry.disabled_here if entry else _take_kept_out(store, person_id)
        event = Event(Kind.CHANGED if entry else Kind.ENROLLED, actor=actor)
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
