"""A lockdown of the whole site. It is a hold in the list, so it travels and merges as a revocation does."""

from retinagate.access.audit import Event, Kind
from retinagate.site.state import require_station
from retinagate.site.wire.history import EVERYONE
from retinagate.storage.holds import new_id
from retinagate.storage.store import Store


def set_site_lockdown(store: Store, on: bool, actor: str | None = None) -> None:
    with store.transaction():
        require_station(store)
        holds = store.people.holds()
        if not on:
            store.people.require_writer()
        store.people.set_holds(holds.adding({EVERYONE: new_id()}) if on else holds.ending(holds.on(EVERYONE)))
        store.people.advance()
        if on == store.site_lockdown:  # whoever gave the command is on record all the same
            store.record(Event(Kind.LOCKDOWN, reason="on" if on else "off", actor=actor, detail="site"))
        store.set_site_lockdown(on, actor)
