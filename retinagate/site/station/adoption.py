"""A restored station takes over a list that it signed after its backup was made."""

from dataclasses import replace

from retinagate.access.audit import Event, Kind
from retinagate.site.replica import set_standing
from retinagate.site.state import ACTOR, StationRole, begin_era, next_version, save_role
from retinagate.site.station import conflicts
from retinagate.site.wire.position import covers, knows, position_of
from retinagate.site.wire.roster import Roster
from retinagate.storage.store import Store


def adopt(store: Store, role: StationRole, roster: Roster) -> None:
    """Runs in a transaction. If both sides have changed, as when a door is late, the stricter wins."""
    mine, theirs = role.position(store), roster.position
    if covers(mine, theirs):
        return
    simply_newer = covers(theirs, mine)

    listed = roster.people(role.authority.site_key(roster.key_number))
    entries, doubts = store.people.entries(), set[tuple[str, str]]()
    for person_id, entry in entries.items():
        if person_id in listed:
            version, enabled = listed[person_id]
            if not (knows(theirs, entry.version) or knows(mine, version)):
                doubts.add((person_id, "changed_twice"))
            standing = (
                version if knows(theirs, entry.version) else entry.version,
                enabled and (simply_newer or entry.enabled),
            )
            if standing != (entry.version, entry.enabled):
                set_standing(store, person_id, standing)
        elif knows(theirs, entry.known_since):
            store.people.discard(person_id, ACTOR)
    for person_id, (version, enabled) in listed.items():
        if person_id not in entries and not knows(mine, version):
            # After changes on both sides this may be someone who was removed here.
            set_standing(store, person_id, (version, enabled and simply_newer))
            if enabled and not simply_newer:
                doubts.add((person_id, "returned"))
    awaited = (each for each in listed if (e := store.people.entry(each)) and e.awaiting_update)
    conflicts.expect(store, (each for each in awaited if not knows(mine, listed[each][0])), theirs)

    doors = {door: number for door, number in roster.doors.items() if not knows(mine, number)} | {
        door: number
        for door, number in role.doors.items()
        if roster.doors.get(door) == number or not knows(theirs, number)
    }
    begin_era(store)
    key_number = roster.key_number if simply_newer else next_version(store)
    save_role(store, replace(role, doors=doors, key_number=key_number, history=position_of(mine + theirs)))
    store.record(Event(Kind.SITE, reason="adopted", actor=ACTOR))
    conflicts.hold(store, doubts)
