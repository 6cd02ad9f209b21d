"""Makes a store's people agree with a signed list, and takes in the records that the list names."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from retinagate.access.audit import Event, Kind
from retinagate.access.person import Capture, Person
from retinagate.site.roster import Roster, Standing
from retinagate.site.signing import Identity
from retinagate.storage.errors import DamagedRecord
from retinagate.storage.sealing import BrokenSeal
from retinagate.storage.store import Store

ACTOR = "station"

_DOCUMENT = "site list"


def load_roster(store: Store, identity: Identity) -> Roster | None:
    """None until the station has let this door in."""
    with suppress(BrokenSeal):
        if stored := store.ledger.document(_DOCUMENT):
            return Roster.read(identity, base64.b64decode(stored))
    return None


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
    for person_id in store.people.entries().keys() | store.people.damaged:
        store.people.discard(person_id, actor)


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
            person = replace(person, enabled=standing[1])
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
        disabled_here=entry.disabled_here if entry else damaged,  # in doubt, stay shut
        awaiting_update=True,
    )
    return stand_in, []
