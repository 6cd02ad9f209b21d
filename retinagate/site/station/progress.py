"""How far each door has come, as the station knows it."""

from typing import Any

from retinagate.site.state import PROGRESS, StationRole, position_now
from retinagate.site.wire.position import Position, covers
from retinagate.site.wire.report import DoorReport
from retinagate.storage.store import Store


class Progress:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.online: set[str] = set()
        # By invitation: position, records missing and fingerprint. Empty for a door that has left.
        self._heard = PROGRESS.read(store)
        self.fingerprint: int | None = None  # of the list as last published

    def note(self, invitation: int, report: DoorReport) -> None:
        heard = [list(report.position), report.missing, report.fingerprint]
        self._heard[str(invitation)] = [] if report.left else heard

    def save(self) -> None:
        if self._heard != PROGRESS.read(self._store):
            PROGRESS.write(self._store, dict(self._heard))

    def lacks_list(self, invitation: int, position: Position) -> bool:
        heard = self._heard.get(str(invitation))
        if not heard or tuple(heard[0]) != position:
            return True
        return self.fingerprint is not None and heard[2:] not in ([], [None], [self.fingerprint])

    def _knows_more(self, invitation: int, position: Position) -> bool:
        if not (heard := self._heard.get(str(invitation))):
            return False
        if tuple(heard[0]) == position:
            return self.lacks_list(invitation, position)
        return not covers(position, tuple(heard[0]))

    def doors(self, role: StationRole) -> dict[str, dict[str, Any]]:
        position, doors = position_now(self._store), {}
        for door, invitation in sorted(role.doors.items()):
            heard = self._heard.get(str(invitation))
            missing = heard[1] if heard else 0
            behind = role.adopting or missing or self.lacks_list(invitation, position)
            state = "invited" if heard is None else "left" if not heard else "behind" if behind else "current"
            doors[door] = {"state": state, "online": door in self.online, "missing": missing}
        return doors

    def sync_status(self, role: StationRole, missing: int, *, confirmed: bool = False) -> dict[str, Any]:
        """`confirmed`: the station has looked at the broker, and knows of no list that it has not merged."""
        doors = self.doors(role)
        behind = [door for door, known in doors.items() if known["state"] != "current"]
        position = position_now(self._store)
        lacking = missing or any(self._knows_more(each, position) for each in role.doors.values())
        state = "adopting" if role.adopting else "behind" if lacking or not confirmed else "current"
        return {
            "state": state,
            "missing": missing,
            "behind": behind,
            "doors": doors,
            "cut_off_days": role.cut_off[1],
        }
