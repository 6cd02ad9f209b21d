"""Makes a store's people agree with a signed list, and takes in the records that the list names."""

import base64
from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from retinagate.access.audit import Event, Kind
from retinagate.access.person import Capture, Person
from retinagate.site.wire.roster import Roster, Standing
from retinagate.site.wire.signing import Identity
from retinagate.storage.errors import DamagedRecord
from retinagate.storage.sealing import BrokenSeal
from retinagate.storage.store import Store

ACTOR = "station"

_DOCUMENT = "site list"
_KEPT_OUT = "site disabled here"  # the ids of those whose record this box does not hold just now


def load_roster(store: Store, identity: Identity) -> Roster | None:
    """None until the station has let this door in."""
    with suppress(BrokenSeal):
        if stored := store.ledger.document(_DOCUMENT):
            return Roster.read(identity, base64.b64decode(stored))
    return None


def has_roster(store: Store) -> bool:
    with suppress(BrokenSeal):
        return bool(store.ledger.document(_DOCUMENT))
    return False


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
        store.ledger.set_document(_DOCUMENT, base64.b64encode(roster.signed).decode())


def forget_roster(store: Store) -> None:
    """Admit nobody until the station has vouched for a list afresh."""
    with store.transaction():
        for person in store.people.all():
            if not person.awaiting_update:
                store.people.accept(replace(person, awaiting_update=True), None)
        store.ledger.set_document(_DOCUMENT, None)


def remove_everyone(store: Store, actor: str | None) -> None:
    """Whoever was disabled here will be so again, should the door return to their site."""
    store.ledger.set_document(_KEPT_OUT, sorted(disabled_here(store)))
    for person_id in store.people.entries().keys() | store.people.damaged:
        store.people.discard(person_id, actor)


def disabled_here(store: Store) -> set[str]:
    return _kept_out(store) | {each for each, entry in store.people.entries().items() if entry.disabled_here}


def disable_here(store: Store, person_ids: Set[str], actor: str) -> None:
    """Also those whose record has yet to come."""
    entries = store.people.entries()
    store.ledger.set_document(_KEPT_OUT, sorted(_kept_out(store) | (person_ids - entries.keys())))
    for person_id in person_ids & entries.keys():
        if not entries[person_id].disabled_here:
            person, captures = _intact_or_stand_in(store, person_id)
            event = Event(Kind.DISABLED, actor=actor, detail="at this door")
            store.people.accept(replace(person, disabled_here=True), captures, event)


def set_standing(store: Store, person_id: str, standing: Standing) -> None:
    """A person whose record is not the listed one is kept out until it comes: it may hold new limits."""
    version, enabled = standing
    person, captures = _intact_or_stand_in(store, person_id)
    changed = replace(person, enabled=enabled)
    if version != person.version:
        changed = replace(changed, version=version, signature="", awaiting_update=True)
    elif person.signature:
        changed = replace(changed, awaiting_update=False)
    event = Event(Kind.ENABLED if enabled else Kind.DISABLED, actor=ACTOR)
    if changed != person:
        store.people.accept(changed, captures, event if enabled != person.enabled else None)


def receive(store: Store, person: Person, captures: Sequence[Capture], standing: Standing) -> bool:
    """False for any record but the listed one."""
    with store.transaction():
        entry = store.people.entry(person.id)
        if person.version != standing[0] or (entry and entry.version != person.version):
            return False
        if entry:
            person = replace(person, enabled=entry.enabled, disabled_here=entry.disabled_here)
        else:
            person = replace(person, enabled=standing[1], disabled_here=_take_kept_out(store, person.id))
        event = Event(Kind.CHANGED if entry else Kind.ENROLLED, actor=ACTOR)
        unchanged = entry and store.people.captures(person.id) == captures
        store.people.accept(person, None if unchanged else captures, event)
        return True


def _intact_or_stand_in(store: Store, person_id: str) -> tuple[Person, list[Capture] | None]:
    """A stand-in has no templates, and replaces a damaged or absent record until the real one comes."""
    entry, damaged = store.people.entry(person_id), False
    try:
        if person := store.people.get(person_id):
            return person, None
    except DamagedRecord:
        damaged = True
    stand_in = Person(
        name=entry.name if entry else person_id,
        consent=datetime.now(UTC),
        id=person_id,
        # In doubt, stay shut.
        disabled_here=entry.disabled_here if entry else _take_kept_out(store, person_id) or damaged,
        awaiting_update=True,
    )
    return stand_in, []


def _kept_out(store: Store) -> set[str]:
    with suppress(BrokenSeal):
        return set(store.ledger.document(_KEPT_OUT) or ())
    return set()


def _take_kept_out(store: Store, person_id: str) -> bool:
    """From now on the person's own row says so, where `users enable` can lift it."""
    if person_id not in (kept_out := _kept_out(store)):
        return False
    store.ledger.set_document(_KEPT_OUT, sorted(kept_out - {person_id}))
    return True
