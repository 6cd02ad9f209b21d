"""How far each door has come, as the station knows it."""

from typing import Any

from retinagate.site.state import PROGRESS, StationRole
from retinagate.site.wire.report import DoorReport
from retinagate.storage.store import Store


class Progress:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.online: set[str] = set()
        # By invitation: position, and records missing. Empty for a door that has left.
        self._heard = PROGRESS.read(store)

    def note(self, invitation: int, report: DoorReport) -> None:
        self._heard[str(invitation)] = [] if report.left else [list(report.position), report.missing]

    def save(self) -> None:
        if self._heard != PROGRESS.read(self._store):
            PROGRESS.write(self._store, dict(self._heard))

    def lacks_list(self, invitation: int, position: tuple[int, ...]) -> bool:
        heard = self._heard.get(str(invitation))
        return not heard or tuple(heard[0]) != position

    def doors(self, role: StationRole) -> dict[str, dict[str, Any]]:
        position, doors = role.position(self._store), {}
        for door, invitation in sorted(role.doors.items()):
            heard = self._heard.get(str(invitation))
            missing = heard[1] if heard else 0
            behind = missing or self.lacks_list(invitation, position)
            state = "invited" if heard is None else "left" if not heard else "behind" if behind else "current"
            doors[door] = {"state": state, "online": door in self.online, "missing": missing}
        return doors

    def sync_status(self, role: StationRole, missing: int) -> dict[str, Any]:
        doors = self.doors(role)
        behind = [door for door, known in doors.items() if known["state"] != "current"]
        state = "adopting" if role.adopting else "behind" if missing else "current"
        return {"state": state, "missing": missing, "behind": behind, "doors": doors}
