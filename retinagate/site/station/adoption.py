"""The station takes in a list that it signed and has forgotten, after a restore or from a disk image."""

from retinagate.access.audit import Event, Kind
from retinagate.site.revocations import contents_of, merge_site
from retinagate.site.state import ACTOR, require_station
from retinagate.site.wire.roster import Roster
from retinagate.storage.store import Store


def adopt(store: Store, roster: Roster) -> None:
    with store.transaction():
        role = require_station(store)
        theirs = roster.open(role.authority.site_key(roster.terms.key_number))
        if not contents_of(store, role).covers(theirs):
            merge_site(store, theirs, ACTOR)
            store.record(Event(Kind.SITE, reason="adopted", actor=ACTOR))
