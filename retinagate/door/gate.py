"""The one way from a finding to an open door: policy, then the audit trail, then relay or panel."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from retinagate.access import policy
from retinagate.access.attempt import Finding
from retinagate.access.audit import Event, Kind
from retinagate.access.card_formats import CardFormat
from retinagate.access.claims import PresentedBadges
from retinagate.access.clock import Now
from retinagate.access.decision import LIFETIME, Decision, Outcome, Reason
from retinagate.access.lockout import Lockout
from retinagate.access.policy import DoorState, Visit
from retinagate.door.display import Display
from retinagate.errors import RetinagateError
from retinagate.storage.errors import DamagedRecord, StoreError
from retinagate.storage.records import PersonRecord
from retinagate.storage.store import Store

if TYPE_CHECKING:  # gpiod is loaded only on a box that is wired to a door
    from retinagate.hardware.gpio.lines import DoorLines
    from retinagate.hardware.osdp.card_reader import CardReader
    from retinagate.hardware.osdp.panel import Panel

log = logging.getLogger(__name__)

REMEMBERED_LATENCIES = 1000
PERCENTILES = (50, 95, 99)
UNSAVED_LOCKDOWN = (
    "A running daemon is in lockdown all the same, and stores that as soon as it can. "
    "If it stops before then, or is not running, give the command again"
)


class Tally:
    """What the door has decided since it started, and how quickly."""

    def __init__(self) -> None:
        self.counts = {outcome.value: 0 for outcome in Outcome}
        self.last: Decision | None = None
        self._latencies: deque[float] = deque(maxlen=REMEMBERED_LATENCIES)

    def add(self, decision: Decision, seconds: float | None) -> None:
        # A stale file is old, and an undecodable one was waited for: neither time is the door's.
        if seconds is not None and decision.reason not in (Reason.STALE_IMAGE, Reason.UNREADABLE):
            self._latencies.append(seconds)
        self.counts[decision.outcome] += 1
        self.last = decision

    def latency_ms(self) -> dict[str, float | None]:
        """From a frame's arrival to its decision."""
        ordered = sorted(self._latencies.copy())
        return {
            f"p{rank}": round(1000 * ordered[len(ordered) * rank // 100], 1) if ordered else None
            for rank in PERCENTILES
        }


@dataclass(frozen=True)
class CardLinks:
    """A command that runs without the daemon knows the panel's format, and holds neither bus."""

    panel_format: CardFormat | None = None
    panel: "Panel | None" = None
    reader: "CardReader | None" = None


class Gate:
    def __init__(
        self,
        store: Store,
        device_id: str,
        now: Callable[[], Now],
        in_service: Callable[[], bool],
        lines: "DoorLines | None",
        publish: Callable[[dict[str, str]], None],
        cards: CardLinks | None = None,
    ) -> None:
        self._cards, self.badges = cards or CardLinks(), PresentedBadges()
        self._store, self._device_id, self._now, self._in_service = store, device_id, now, in_service
        self._lines, self._publish = lines, publish
        self._lock = threading.RLock()  # a lockdown comes wholly before or wholly after a grant's pulse
        self._lockout = Lockout(store.failures, time.monotonic())
        self._unsaved_lockdown: tuple[str, datetime] | None = None  # by whom and when
        self.display = Display(lines.show if lines else lambda signal: None)
        self.tally = Tally()
        store.on_site_lockdown.append(self._end_pulse)

    @property
    def lockdown(self) -> bool:
        return self.own_lockdown or self._store.site_lockdown

    @property
    def own_lockdown(self) -> bool:
        return self._unsaved_lockdown is not None or self._store.lockdown

    def door_state(self) -> DoorState:
        takes = self._cards.panel_format.fits if self._cards.panel_format else None
        return DoorState(self._device_id, self.lockdown, self._in_service(), self.wait_remaining > 0, takes)

    def visit(self, record: PersonRecord) -> Visit:
        people, person = self._store.people, record.person
        has_eye = people.template_count(person.id) > 0
        return Visit(person, self._now(), record.disabled_here, record.awaiting_update, people.rules, has_eye)

    def barrier(self, picture: bytes | None = None) -> Reason | None:
        """Why this picture, or any at all, is not even compared just now."""
        if picture and self._store.has_seen(picture):
            return Reason.REPLAY
        return policy.refusal(self.door_state())

    @property
    def wait_remaining(self) -> float:
        return self._lockout.remaining(time.monotonic())

    def decide(self, finding: Finding, *, taken: float | None = None, actor: str | None = None) -> Decision:
        """Judge, and tell the door and the world. `taken` is the deciding frame's monotonic time."""
        deadline = (taken or time.monotonic()) + LIFETIME.total_seconds()
        with self._lock:
            if finding.reason is Reason.MATCH and time.monotonic() > deadline:
                finding = replace(finding, reason=Reason.STALE_IMAGE, person_id=None)
            with self._store.database.lock:  # nobody reads of a grant before the relay has followed it
                decision = self.judge(finding, Kind.DECISION, actor)
                if decision.outcome is Outcome.GRANTED and (fault := self._unlock(decision, deadline)):
                    decision = self._withdraw(decision, fault, actor)
            self._publish(decision.to_json())
            self.tally.add(decision, None if taken is None else time.monotonic() - taken)
            self.display.announce(decision)
            if self._cards.reader and not (self._cards.panel and decision.outcome is Outcome.GRANTED):
                self._cards.reader.show(decision.outcome)
        log.info("Decision %s: %s, %s", decision.id, decision.outcome, decision.reason)
        return decision

    def judge(
        self, finding: Finding, kind: Kind, actor: str | None = None, detail: str | None = None
    ) -> Decision:
        """Apply the policy and audit the result, opening nothing. What cannot be audited is a fault."""
        with self._lock:
            try:
                with self._store.health.watching(), self._store.transaction():
                    decision = replace(self._apply_policy(finding), hint=finding.hint)
                    counted = Reason.NO_MATCH if finding.failed else finding.reason
                    lockout = self._lockout.after(counted, time.monotonic())
                    event = _event(kind, decision, actor, detail)
                    if finding.claimed and not decision.person_id:
                        event = replace(event, person_id=finding.claimed, detail=detail or "claimed")
                    self._store.record(event, finding.pictures)
                    self._store.set_failures(lockout.failures)
            except StoreError:
                return Decision(Reason.STORE_FAULT, datetime.now(UTC))
            self._lockout = lockout
            return decision

    def set_lockdown(self, on: bool, actor: str) -> None:
        """A lockdown begins whether or not the disk takes it, and ends only if the disk takes that."""
        with self._lock, self._store.health.watching():
            if not on:
                self._save_lockdown()
                self._store.set_lockdown(False, actor)
                return
            self._unsaved_lockdown = actor, datetime.now(UTC)
            self._end_pulse()
            try:
                self._save_lockdown()
            except StoreError as error:
                raise StoreError(f"{error}. {UNSAVED_LOCKDOWN}") from None

    def save_state(self) -> None:
        """Or else a restart would forget a lockdown, or impose a lockout that was served."""
        with self._lock:
            self._save_lockdown()
            self._lockout = self._lockout.at(time.monotonic())
            self._store.set_failures(self._lockout.failures)

    def _end_pulse(self) -> None:
        if self._lines:
            with suppress(RetinagateError):  # a relay that fails is released
                self._lines.lock()

    def _save_lockdown(self) -> None:
        if self._unsaved_lockdown:
            self._store.set_lockdown(True, *self._unsaved_lockdown)
            self._unsaved_lockdown = None

    def _withdraw(self, grant: Decision, fault: Reason, actor: str | None) -> Decision:
        """The grant was audited, but the door did not open."""
        decision = replace(grant, reason=fault)
        event = _event(Kind.DECISION, decision, actor)
        try:
            with self._store.health.watching():
                self._store.audit.correct_last(event, decision.time)
        except StoreError:
            self._store.health.note_later(event)
        return decision

    def _apply_policy(self, finding: Finding) -> Decision:
        now, people = datetime.now(UTC), self._store.people
        try:
            record = people.record(finding.person_id) if finding.person_id else None
        except DamagedRecord as damage:
            return Decision(Reason.DAMAGED_RECORD, now, people.name_of(damage.person_id), damage.person_id)
        return policy.decide(finding.reason, self.door_state(), self.visit(record) if record else None, now)

    def _unlock(self, grant: Decision, deadline: float) -> Reason | None:
        if time.monotonic() > deadline:  # the disk took so long that the person may have gone
            return Reason.STORE_FAULT
        if self._cards.panel_format and grant.person_id:
            return self._send_card(grant.person_id)
        try:
            if self._lines:
                self._lines.pulse()
        except RetinagateError as error:
            log.error("The relay failed: %s", error)
            return Reason.RELAY_FAULT
        return None

    def _send_card(self, person_id: str) -> Reason | None:
        """The panel decides and opens, so the relay stays as it is."""
        panel, person = self._cards.panel, self._store.people.require_record(person_id).person
        badges = [each for each in person.badges if panel and panel.card_format.fits(each)]
        if not (panel and panel.send(self.badges.choose(badges, time.monotonic()))):
            return Reason.PANEL_FAULT
        if self._lines:
            self._lines.expect_opening()
        return None


def _event(kind: Kind, decision: Decision, actor: str | None, detail: str | None = None) -> Event:
    return Event(kind, decision.outcome, decision.reason, decision.person_id, actor, detail, decision.id)
