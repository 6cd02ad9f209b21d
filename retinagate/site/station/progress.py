"""How far each door has come, as the station knows it."""

import time
from typing import Any

from retinagate.site.state import CONFIRMED, PROGRESS, StationRole, position_now
from retinagate.site.station.collector import cursor_of, has_room, recent_flaws
from retinagate.site.wire.position import Position, covers
from retinagate.site.wire.report import DoorReport
from retinagate.storage.store import Store

GRACE = 2.0  # seconds that a connected door has to confirm a revocation, before that is a problem
REMEMBERED_LISTS = 100


class Progress:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.online: set[str] = set()
        # By invitation: position, records missing and fingerprint. Empty for a door that has left.
        self._heard = PROGRESS.read(store)
        # By invitation: the holds of the last list that the door confirmed, and whether it can lock down.
        self._confirmed = CONFIRMED.read(store)
        self._reports: dict[int, DoorReport] = {}  # by invitation, since this start
        self._holds: tuple[Position | None, int, float] = None, 0, 0.0  # as of when, their digest, since when
        self._issued: dict[tuple[Position, int | None], int] = {}  # the digests of the last lists
        self.fingerprint: int | None = None  # of the list as last published

    def note_list(self, position: Position, fingerprint: int) -> None:
        """Under the lock that it was read with. During an import no door ever has the very newest list."""
        self.fingerprint = fingerprint
        earlier = list(self._issued.items())[-REMEMBERED_LISTS:]
        self._issued = dict([*earlier, ((position, fingerprint), self._holds_now()[0])])

    def note(self, invitation: int, report: DoorReport) -> None:
        key, heard = str(invitation), [list(report.position), report.missing, report.fingerprint]
        before = self._heard.get(key)
        self._heard[key], self._reports[invitation] = [] if report.left else heard, report
        with self._store.database.lock:
            digest = self._issued.get((report.position, report.fingerprint))
            if not self.lacks_list(invitation, position_now(self._store)):
                digest = self._holds_now()[0]
            if digest is not None:
                self._confirmed[key] = [digest, report.trail is not None]
            elif before and not covers(report.position, tuple(before[0])):  # it was put back
                self._confirmed.pop(key, None)

    def save(self) -> None:
        for document, known in ((PROGRESS, self._heard), (CONFIRMED, self._confirmed)):
            if known != document.read(self._store):
                document.write(self._store, dict(known))

    def lacks_list(self, invitation: int, position: Position) -> bool:
        heard = self._heard.get(str(invitation))
        if not heard or tuple(heard[0]) != position:
            return True
        return self.fingerprint is not None and heard[2:] not in ([], [None], [self.fingerprint])

    def unconfirmed(self, role: StationRole) -> dict[str, str]:
        """The doors that may admit someone whom the station would not, each with the cause."""
        digest, lockdown, doors = self._holds_now()[0], self._store.site_lockdown, {}
        for door, invitation in sorted(role.doors.items()):
            heard = self._heard.get(str(invitation))
            confirmed, can_lock_down = self._confirmed.get(str(invitation), (None, True))
            if heard is None:
                doors[door] = "never_heard"
            elif not heard or not (heard[0] or lockdown):  # it has left, or admits no eye until it is let in
                continue
            elif confirmed != digest:
                doors[door] = "no_answer" if door in self.online else "offline"
            elif lockdown and not can_lock_down:
                doors[door] = "too_old"
        return doors

    def doors(self, role: StationRole) -> dict[str, dict[str, Any]]:
        position, doors = position_now(self._store), {}
        for door, invitation in sorted(role.doors.items()):
            heard = self._heard.get(str(invitation))
            missing = heard[1] if heard else 0
            behind = role.adopting or missing or self.lacks_list(invitation, position)
            state = "invited" if heard is None else "left" if not heard else "behind" if behind else "current"
            doors[door] = {"state": state, "online": door in self.online, "missing": missing}
        return doors

    def report_of(self, invitation: int) -> DoorReport | None:
        return self._reports.get(invitation)

    def uncollected(self, door: str, invitation: int) -> int | None:
        """Audit records that the door last said it had and the station lacks. None if it has not said."""
        if (report := self._reports.get(invitation)) is None or report.trail is None:
            return None
        return max(0, report.trail[0] - cursor_of(self._store, door, invitation).sequence)

    def sync_status(self, role: StationRole, missing: int, *, confirmed: bool = False) -> dict[str, Any]:
        """`confirmed`: the station has looked at the broker, and knows of no list that it has not merged."""
        doors = self.doors(role)
        behind = [door for door, known in doors.items() if known["state"] != "current"]
        position = position_now(self._store)
        lacking = missing or any(self._knows_more(each, position) for each in role.doors.values())
        state = "adopting" if role.adopting else "behind" if lacking or not confirmed else "current"
        excused = {"never_heard", "no_answer" if time.monotonic() - self._holds_now()[1] < GRACE else None}
        return {
            "state": state,
            "missing": missing,
            "behind": behind,
            "doors": doors,
            "cut_off_days": role.cut_off[1],
            "lack_revocation": [door for door, why in self.unconfirmed(role).items() if why not in excused],
            "history_flaws": recent_flaws(self._store),
            "history_paused": bool(doors) and not has_room(self._store),
        }

    def _knows_more(self, invitation: int, position: Position) -> bool:
        if not (heard := self._heard.get(str(invitation))):
            return False
        if tuple(heard[0]) == position:
            return self.lacks_list(invitation, position)
        return not covers(position, tuple(heard[0]))

    def _holds_now(self) -> tuple[int, float]:
        """A digest that changes with whatever may keep someone out, and not with an enrolment."""
        with self._store.database.lock:
            position, digest, since = self._holds
            if position != (position := position_now(self._store)):
                holds = self._store.people.holds()
                limits = sum(map(sum, holds.live.values())) + sum(self._store.people.rules.by_id)
                found = (limits + 2 * sum(holds.ended)) % 2**64
                self._holds = position, found, since if found == digest else time.monotonic()
            return self._holds[1:]
