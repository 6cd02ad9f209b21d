"""Collects the doors' audit trails. The station asks for each batch, so it alone sets the pace."""

import secrets
import shutil
import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime

from retinagate.access.audit import Kind
from retinagate.access.clock import iso
from retinagate.site.state import ACTOR, COLLECTED, StationRole
from retinagate.site.wire.trail import Mark, TrailBatch, TrailRequest
from retinagate.storage.collected import NOTE, Copy
from retinagate.storage.store import DAY, Store

WINDOW = 4  # doors that are asked at once; a revocation waits behind no more batches than these
PATIENCE = 5.0  # seconds before a door gives up its place in the window
RESERVE = 200 * 10**6  # bytes of disk that stay free for the station's own work
FLAW_SHOWN = DAY  # seconds of running for which a flaw is a problem; its record stays

GAP, REWRITTEN = "history_gap", "history_rewritten"
CUT_SHORT = "history_cut_short"


@dataclass(frozen=True)
class Cursor:
    """How far the station has followed one door's chain."""

    invitation: int
    sequence: int = 0  # 0 to start from whatever the door still has
    link: str = ""
    flaw: str | None = None  # the last one
    flaw_at: float = 0.0  # running time


def cursor_of(store: Store, door: str, invitation: int) -> Cursor:
    """A new invitation may mean a new box, whose trail begins again through no fault."""
    cursor = Cursor(**COLLECTED.read(store).get(door, {"invitation": invitation}))
    return cursor if cursor.invitation == invitation else Cursor(invitation)


def recent_flaws(store: Store) -> dict[str, str]:
    now, cursors = store.running_time, sorted(COLLECTED.read(store).items())
    return {
        door: each["flaw"] for door, each in cursors if each["flaw"] and now - each["flaw_at"] < FLAW_SHOWN
    }


def has_room(store: Store) -> bool:
    return shutil.disk_usage(store.database.path.parent).free > RESERVE


def take(store: Store, door: str, cursor: Cursor, batch: TrailBatch) -> None:
    """Nothing that was collected is ever replaced: a rewritten trail is kept beside the first one."""
    now, first = int(store.running_time), next(iter(batch.entries), None)
    joint = (first.sequence - 1, first.previous) if first else batch.through
    if cursor.sequence and joint[0] <= cursor.sequence and joint[1] != cursor.link:
        flaws = [(REWRITTEN, f"the door no longer has its record {cursor.sequence} as it was collected")]
        copies, mark = [], (0, "")
    else:
        flaws = [(GAP, detail) for detail in _gaps(cursor.sequence, batch)]
        copies = [Copy._make([each.sequence, each.time, now - each.age, *each[4:]]) for each in batch.entries]
        mark = batch.through
    for reason, detail in flaws:
        copies.append(_note(store, reason, detail))
        cursor = replace(cursor, flaw=reason, flaw_at=now)
    with store.transaction():
        store.collected.add(door, copies)
        moved = replace(cursor, sequence=mark[0], link=mark[1])
        COLLECTED.write(store, COLLECTED.read(store) | {door: asdict(moved)})


def note_cut_short(store: Store, door: str) -> None:
    """Once a door is expelled, nothing else shows that it may have had more records."""
    detail = "the door was expelled, and may have had records that were not collected"
    store.collected.add(door, [_note(store, CUT_SHORT, detail)])


def _note(store: Store, reason: str, detail: str) -> Copy:
    time, now = iso(datetime.now(UTC)), int(store.running_time)
    return Copy(NOTE, time, now, 1, Kind.DAMAGE, None, reason, None, ACTOR, detail, link=detail)


def _gaps(after: int, batch: TrailBatch) -> Iterator[str]:
    """What the door had pruned before the station first asked is no gap."""
    for sequence in [*(each.sequence for each in batch.entries), batch.through[0] + 1]:
        if after and sequence > after + 1:
            yield f"records {after + 1} to {sequence - 1} were gone from the door, or altered"
        after = sequence


class Collector:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._heads: dict[str, Mark] = {}  # of the doors that may have more, in the order of asking
        self._asked: dict[str, tuple[str, float]] = {}  # the nonce, and since when

    def note(self, door: str, head: Mark) -> None:
        """A report may be an old one, so it is only a reason to ask."""
        self._heads[door] = head

    def requests(self, role: StationRole, online: set[str]) -> Mapping[str, TrailRequest]:
        now, requests = time.monotonic(), {}
        self._asked = {door: each for door, each in self._asked.items() if now - each[1] < PATIENCE}
        for door in [each for each in self._heads if each in online and each not in self._asked]:
            if len(self._asked) >= WINDOW or not has_room(self._store):
                break
            head = self._heads.pop(door)
            cursor = cursor_of(self._store, door, role.doors[door]) if door in role.doors else None
            if cursor and (cursor.sequence, cursor.link) != head:
                self._heads[door], self._asked[door] = head, (secrets.token_hex(16), now)
                requests[door] = TrailRequest(nonce=self._asked[door][0], after=cursor.sequence)
        return requests

    def receive(self, door: str, invitation: int, batch: TrailBatch) -> None:
        if door in self._asked and batch.nonce == self._asked[door][0]:
            cursor = cursor_of(self._store, door, invitation)
            take(self._store, door, cursor, batch)
            del self._asked[door]
            if (cursor.sequence, cursor.link) == batch.through:  # the report was an old one
                self._heads.pop(door, None)
