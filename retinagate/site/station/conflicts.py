"""People on whom two histories of a site disagree. They stay disabled until an operator has looked."""

from retinagate.errors import UsageError
from retinagate.site.revocations import set_enabled
from retinagate.site.state import ACTOR, COMPARED, CONFLICTS, UNCHECKED
from retinagate.site.station.clashes import find_clashes
from retinagate.site.station.merging import note_conflict
from retinagate.storage.store import Store

BATCH = 8  # people compared in one round, so that no revocation waits long behind them


def held(store: Store) -> dict[str, list[str]]:
    """The causes, by id."""
    noted = CONFLICTS.read(store).items()
    return {each: causes for each, causes in noted if (e := store.people.entry(each)) and not e.enabled}


def enable(store: Store, person_id: str, actor: str | None) -> None:
    """Refused while a twin is left: disabling one of the two would not keep the person out."""
    if person_id in (others := held(store)):
        for _, twin, shared in find_clashes(store.people, [person_id], others.keys() - {person_id}):
            remedy = {"name": "Rename or remove", "account": "Unlink or remove", "eye": "Remove"}.get(
                shared, "Change or remove"
            )
            raise UsageError(
                f"{store.people.name_of(twin)!r}, with the id {twin}, has the same {shared}. "
                f"{remedy} one of the two first; `site status` lists them."
            )
    with store.transaction():
        set_enabled(store, person_id, True, actor)
        if person_id in CONFLICTS.read(store):
            CONFLICTS.write(store, held(store))


def check_arrivals(store: Store) -> None:
    """Compares the records that a merge brought with those that their list did not name."""
    unchecked = UNCHECKED.read(store)
    batch = [each for each in unchecked if not ((e := store.people.entry(each)) and e.awaiting_update)]
    if not batch:
        return
    compared = set(COMPARED.read(store))
    others = {each for each, entry in store.people.entries().items() if entry.version not in compared}
    if others:
        del batch[BATCH:]
    clashes = list(find_clashes(store.people, batch, others - set(batch)))
    with store.transaction():
        for person_id, shared in sorted({(each, shared) for *pair, shared in clashes for each in pair}):
            store.people.disable(person_id, ACTOR)
            note_conflict(store, person_id, shared, ACTOR)
        for person_id in batch:
            del unchecked[person_id]
        UNCHECKED.write(store, unchecked)
