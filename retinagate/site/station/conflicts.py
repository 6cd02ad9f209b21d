"""People on whom two histories of a site disagree. They stay disabled until an operator has looked."""

import logging
from collections.abc import Iterable, Set

from retinagate.access.audit import Event, Kind
from retinagate.access.person import Person
from retinagate.errors import UsageError
from retinagate.site.replica import set_standing
from retinagate.site.revocations import set_enabled
from retinagate.site.state import ACTOR, CONFLICTS, UNCHECKED, next_version
from retinagate.site.station.clashes import find_clashes
from retinagate.site.wire.position import Position, knows
from retinagate.storage.store import Store

log = logging.getLogger(__name__)

BATCH = 8  # people compared in one round, so that no revocation waits long behind them


def held(store: Store) -> dict[str, list[str]]:
    """The causes, by id."""
    return {each: causes for each, causes in CONFLICTS.read(store).items() if store.people.entry(each)}


def hold(store: Store, doubts: Set[tuple[str, str]]) -> None:
    """Each is an id and a cause. Runs in a transaction."""
    if not doubts:
        return
    causes = held(store)
    for person_id, cause in sorted(doubts):
        if entry := store.people.entry(person_id):
            causes[person_id] = sorted({cause, *causes.get(person_id, ())})
            set_standing(store, person_id, (entry.version, False))
            store.record(Event(Kind.SITE, reason="conflict", person_id=person_id, actor=ACTOR, detail=cause))
    next_version(store)
    CONFLICTS.write(store, causes)
    log.warning("People disabled after a conflict: %d. `site status` names them.", len(causes))


def enable(store: Store, person_id: str, actor: str | None) -> Person:
    """Refused while a twin is left: disabling one of the two would not keep the person out."""
    if person_id in (others := held(store)):
        for _, twin, shared in find_clashes(store.people, [person_id], others.keys() - {person_id}):
            remedy = {"name": "Rename or remove", "account": "Unlink or remove", "eye": "Remove"}[shared]
            raise UsageError(
                f"{store.people.name_of(twin)!r}, with the id {twin}, has the same {shared}. "
                f"{remedy} one of the two first; `site status` lists them."
            )
    with store.transaction():
        person = set_enabled(store, person_id, True, actor)
        if store.people.is_writer and person_id in (causes := held(store)):
            del causes[person_id]
            CONFLICTS.write(store, causes)
        return person


def expect(store: Store, person_ids: Iterable[str], position: Position) -> None:
    """These records come from a list at that position, and so were never compared with what it lacks."""
    UNCHECKED.write(store, UNCHECKED.read(store) | dict.fromkeys(person_ids, position))


def check_arrivals(store: Store) -> None:
    unchecked = UNCHECKED.read(store)
    arrived = [each for each in unchecked if not ((e := store.people.entry(each)) and e.awaiting_update)]
    if not arrived:
        return
    position = tuple(unchecked[arrived[0]])
    batch = [each for each in arrived if tuple(unchecked[each]) == position]
    others = {each for each, entry in store.people.entries().items() if not knows(position, entry.version)}
    if others:
        del batch[BATCH:]
    clashes = list(find_clashes(store.people, batch, others - set(batch)))
    with store.transaction():
        hold(store, {(each, shared) for one, other, shared in clashes for each in (one, other)})
        for person_id in batch:
            del unchecked[person_id]
        UNCHECKED.write(store, unchecked)
