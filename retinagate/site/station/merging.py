"""Merges into a store what another copy of it knows: a list that it has forgotten, or a replaced store."""

from dataclasses import replace

from retinagate.access.audit import Event, Kind
from retinagate.site.replica import set_standing
from retinagate.site.state import (
    ACTOR,
    COMPARED,
    CONFLICTS,
    UNCHECKED,
    StationRole,
    position_now,
    require_station,
    save_role,
)
from retinagate.site.wire.history import EVERYONE, History, join
from retinagate.site.wire.position import last_in_era, position_of
from retinagate.site.wire.roster import Contents, Roster, Terms
from retinagate.storage.holds import new_id
from retinagate.storage.store import Store


def adopt(store: Store, roster: Roster) -> None:
    with store.transaction():
        role = require_station(store)
        theirs = roster.open(role.authority.site_key(roster.terms.key_number))
        if not contents_of(store, role).covers(theirs):
            merge_site(store, theirs, ACTOR)
            store.record(Event(Kind.SITE, reason="adopted", actor=ACTOR))


def history_of(store: Store) -> History:
    with store.database.lock:
        entries = store.people.entries()
        return History(
            {each: (entry.version, not entry.is_disabled) for each, entry in entries.items()},
            store.people.holds(each for each, entry in entries.items() if entry.is_disabled),
            position_now(store),
            {each: entry.known_since for each, entry in entries.items()},
            store.people.ids_of_rows() - entries.keys(),
            store.people.rules,
        )


def contents_of(store: Store, role: StationRole) -> Contents:
    return Contents(role.terms, history_of(store))


def merge(store: Store, theirs: History, actor: str) -> None:
    """Runs in a transaction. Whoever gets a version that is not here awaits that record."""
    ours = history_of(store)
    people, holds, doubts = join(ours, theirs)
    for person_id in ours.people.keys() - people.keys():
        store.people.discard(person_id, actor)
    for person_id, standing in people.items():
        if standing != ours.people.get(person_id):
            set_standing(store, person_id, standing, actor)
    store.people.set_holds(holds)
    store.people.set_rules(ours.rules.join(theirs.rules).without(holds.ended))
    for person_id, cause in sorted(doubts):
        note_conflict(store, person_id, cause, actor)


def merge_site(store: Store, theirs: Contents, actor: str) -> None:
    """At a station, in a transaction. Its next list covers both its own and theirs."""
    role = require_station(store)
    ours = contents_of(store, role)
    merge(store, theirs.history, actor)
    terms, holds = _join_terms(ours, theirs), store.people.holds()
    store.people.set_holds(
        holds.ending({ours.terms.cut_off[0], theirs.terms.cut_off[0]} - {terms.cut_off[0]})
    )
    store.set_site_lockdown(bool(holds.on(EVERYONE)), actor)
    position = position_of(ours.history.position + theirs.history.position)
    save_role(store, replace(role, history=position, **vars(terms)))
    store.people.advance(last_in_era(position, store.people.revision))
    _expect_records(store, ours.history, theirs.history)


def _join_terms(ours: Contents, theirs: Contents) -> Terms:
    sides, ended = (ours, theirs), ours.history.holds.ended | theirs.history.holds.ended
    invited = [*theirs.terms.doors.items(), *ours.terms.doors.items()]  # of a door's two, ours stays
    doors = dict(
        each for each in invited if not any(side.terms.expels(*each, side.history.position) for side in sides)
    )
    expelled = {*ours.terms.expelled, *theirs.terms.expelled, *invited} - set(doors.items())
    # Each side's key may be known to a door that the other has expelled.
    keeps_key = theirs.terms.key_number == ours.terms.key_number or theirs.covers(ours)
    cut_off = min((side.terms.cut_off for side in sides), key=lambda each: (each[0] in ended, each[1]))
    return Terms(theirs.terms.key_number if keeps_key else new_id(), doors, sorted(expelled), cut_off)


def _expect_records(store: Store, ours: History, theirs: History) -> None:
    """Their records were never compared with those of ours that their list lacks."""
    unchecked, versions = UNCHECKED.read(store), {version for version, _ in theirs.people.values()}
    COMPARED.write(store, sorted(versions.intersection(COMPARED.read(store)) if unchecked else versions))
    for person_id, entry in store.people.entries().items():
        if entry.version != ours.people.get(person_id, (None,))[0]:
            unchecked[person_id] = None
    UNCHECKED.write(store, unchecked)


def note_conflict(store: Store, person_id: str, cause: str, actor: str) -> None:
    causes = CONFLICTS.read(store)
    CONFLICTS.write(store, causes | {person_id: sorted({cause, *causes.get(person_id, ())})})
    store.record(Event(Kind.SITE, reason="conflict", person_id=person_id, actor=actor, detail=cause))
