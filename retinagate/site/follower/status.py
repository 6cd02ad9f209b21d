"""A door's part of `site status`."""

from typing import Any

from retinagate.site.follower.lists import HeldLists
from retinagate.site.state import CUT_OFF_DAYS, DoorRole, unread_seconds, why_out_of_service
from retinagate.storage.store import Store


def door_status(
    store: Store, role: DoorRole, missing: int, *, confirmed: bool = False, stuck: bool = False
) -> dict[str, Any]:
    """`confirmed`: the broker has just shown it the very list that it holds."""
    trouble = "stuck" if stuck else why_out_of_service(store, role)
    return {
        "state": trouble or ("current" if confirmed and not missing else "behind"),
        "missing": missing,
        "unread_seconds": int(unread_seconds(store)),
        "cut_off_days": CUT_OFF_DAYS.read(store),
    }


def stored_door_status(store: Store, role: DoorRole) -> dict[str, Any]:
    """Without a daemon, nothing says that its list is the newest."""
    here = {each for each, entry in store.people.entries().items() if not entry.awaiting_update}
    return door_status(store, role, len(HeldLists(store, role).people.keys() - here))
