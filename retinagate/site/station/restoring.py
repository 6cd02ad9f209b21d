"""What a restored store takes over from the one that it replaces, and why it then distrusts itself."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from retinagate.site.replica import join_own_holds, own_holds, receive
from retinagate.site.state import (
    COLLECTED,
    DOOR_HOLDS,
    UNVOUCHED,
    DoorRole,
    StationRole,
    load_role,
    load_rosters,
    position_now,
    require_station,
    save_role,
    save_rosters,
)
from retinagate.site.station.merging import history_of, merge, merge_site
from retinagate.site.wire.history import EVERYONE, History
from retinagate.site.wire.roster import Contents
from retinagate.storage.errors import DamagedRecord, DamagedStore
from retinagate.storage.holds import Holds, enrolment_id, new_id
from retinagate.storage.store import Store

ACTOR = "restore"


def after_restore(store: Store, old: Store | None = None) -> None:
    """Runs in a transaction. The site may have moved on, so neither a station nor a door is in service."""
    role = load_role(store)
    if old is not None:
        if old.lockdown and not store.lockdown:
            store.set_lockdown(True, ACTOR)
        if isinstance(role, DoorRole):
            _take_over_door(store, role, old)
        else:
            _take_over_people(store, role, old)
    if isinstance(role, StationRole):
        save_role(store, replace(require_station(store), history=position_now(store), adopting=True))
        store.people.end_era()
    elif role:
        UNVOUCHED.write(store, True)


def _take_over_door(store: Store, role: DoorRole, old: Store) -> None:
    join_own_holds(store, own_holds(old), ACTOR)
    if isinstance(was := load_role(old), DoorRole) and was.name == role.name:
        rosters = load_rosters(old, role.identity) + load_rosters(store, role.identity)
        store.set_site_lockdown(store.site_lockdown or old.site_lockdown, ACTOR)
        save_rosters(store, list({each.signed: each for each in rosters}.values()))


def _take_over_people(store: Store, role: StationRole | None, old: Store) -> None:
    _mend_from(store, old)
    was = load_role(old)
    theirs = _readable_history(old, history_of(store), related=old.secret == store.secret)
    if role and isinstance(was, StationRole) and was.secret == role.secret:
        merge_site(store, Contents(was.terms, theirs), ACTOR)
        ours, copies = DOOR_HOLDS.read(store), DOOR_HOLDS.read(old)
        for door, copy in copies.items():
            ours[door] = Holds.from_json(ours.get(door)).join(Holds.from_json(copy)).to_json()
        DOOR_HOLDS.write(store, ours)
        COLLECTED.write(store, COLLECTED.read(store) | _intact_cursors(old))
    else:  # those enrolled since the backup go with the old store
        people = {each: standing for each, standing in theirs.people.items() if store.people.entry(each)}
        live = {each: ids for each, ids in theirs.holds.live.items() if each != EVERYONE}  # of another site
        merge(store, replace(theirs, people=people, holds=replace(theirs.holds, live=live)), ACTOR)
    for person_id, entry in store.people.entries().items():
        with suppress(DamagedRecord):
            found = entry.awaiting_update and old.people.with_captures(person_id)
            if found and not found[0].awaiting_update:
                receive(store, *found, (entry.version, entry.enabled), ACTOR)


def _intact_cursors(old: Store) -> dict[str, dict[str, Any]]:
    """Where the old store's copies are damaged, the door is asked again from the backup's place."""
    cursors = COLLECTED.read(old)
    with suppress(DamagedStore):
        return {
            door: cursors[door]
            for door in old.collected.counts().keys() & cursors
            if old.collected.verify(door).intact
        }
    return {}


def _mend_from(store: Store, old: Store) -> None:
    """A record that is damaged in the backup must not take the place of a good copy of itself."""
    ended = old.people.holds().ended
    for person_id in store.people.check():
        if enrolment_id(person_id) in ended:  # the merge would miss rows that the directory has lost
            store.people.discard(person_id, ACTOR)
        with suppress(DamagedRecord):
            entry, found = store.people.entry(person_id), old.people.with_captures(person_id)
            if found and (entry is None or entry.version == found[0].version):  # the merge takes a newer one
                record, captures = found
                store.people.accept(record.changed(enabled=entry.enabled) if entry else record, captures)


def _readable_history(old: Store, ours: History, *, related: bool) -> History:
    """A backup is the remedy for damage, so where the old store is in doubt, the backup's record stays."""
    theirs = history_of(old)
    if not related:  # the counts of two stores have nothing to do with each other
        theirs = replace(theirs, position=())
    damaged = old.people.check() & ours.people.keys() & theirs.people.keys()
    outdated = {ours.people[each][0] for each in damaged if ours.people[each][0] != theirs.people[each][0]}
    dropped = {each: new_id() for each in ours.people if theirs.has_dropped(each, ours)}
    return replace(
        theirs,
        people={each: standing for each, standing in theirs.people.items() if each not in damaged},
        holds=theirs.holds.ending(outdated).adding(dropped),
        unreadable=ours.people.keys(),
    )
