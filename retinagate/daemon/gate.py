"""The one way from a finding to an open door: policy, then the audit trail, then relay and broker."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from retinagate.access import policy
from retinagate.access.attempt import Finding
from retinagate.access.audit import Event, Kind
from retinagate.access.clock import Now
from retinagate.access.decision import LIFETIME, Decision, Outcome, Reason
from retinagate.access.lockout import Lockout
from retinagate.daemon.display import Display
from retinagate.daemon.journal import Journal
from retinagate.daemon.tally import Tally
from retinagate.errors import RetinagateError
from retinagate.site.administration import is_out_of_service
from retinagate.storage.errors import DamagedRecord, StoreError
from retinagate.storage.store import Store

if TYPE_CHECKING:
    from retinagate.hardware.gpio.lines import DoorLines

log = logging.getLogger(__name__)


class Gate:
    def __init__(self, store: Store, journal: Journal, device_id: str, now: Callable[[], Now]) -> None:
        self._store, self._journal, self._device_id, self._now = store, journal, device_id, now
        self._lock = threading.RLock()  # a lockdown comes wholly before or wholly after a grant's pulse
        self._lockout = Lockout(store.failures, time.monotonic())
        self.display = Display()
        self.tally = Tally()
        self.door: DoorLines | None = None
        self.publish: Callable[[dict[str, str]], None] = lambda decision: None

    def barrier(self) -> Reason | None:
        """Why no eye is even compared just now."""
        if self._store.lockdown:
            return Reason.LOCKDOWN
        if self.out_of_service:
            return Reason.OUT_OF_SERVICE
        return Reason.LOCKED_OUT if self.wait_remaining else None

    @property
    def out_of_service(self) -> bool:
        return is_out_of_service(self._store, self._device_id)

    @property
    def wait_remaining(self) -> float:
        return self._lockout.remaining(time.monotonic())

    def decide(self, finding: Finding, *, taken: float | None = None, actor: str | None = None) -> Decision:
        """Judge, and tell the door and the world. `taken` is the deciding frame's monotonic time."""
        deadline = (taken or time.monotonic()) + LIFETIME.total_seconds()
        with self._lock:
            if finding.reason is Reason.MATCH and time.monotonic() > deadline:
                finding = replace(finding, reason=Reason.STALE_IMAGE, person_id=None)
            decision = self.judge(finding, Kind.DECISION, actor)
            if decision.outcome is Outcome.GRANTED and (fault := self._unlock(deadline)):
                decision = self.judge(Finding(fault), Kind.DECISION, actor)
            self.publish(decision.to_json())
            self.tally.add(decision, None if taken is None else time.monotonic() - taken)
            self.display.announce(decision)
        log.info("Decision %s: %s, %s", decision.id, decision.outcome, decision.reason)
        return decision

    def judge(
        self, finding: Finding, kind: Kind, actor: str | None = None, detail: str | None = None
    ) -> Decision:
        """Apply the policy and audit the result, opening nothing. What cannot be audited is a fault."""
        with self._lock:
            try:
                with self._journal.watching(), self._store.transaction():
                    if finding.reason in (Reason.MATCH, Reason.NO_MATCH) and self.out_of_service:
                        finding = replace(finding, reason=Reason.OUT_OF_SERVICE, person_id=None)
                    decision = self._apply_policy(finding)
                    lockout = self._lockout.after(finding.reason, time.monotonic())
                    self._store.record(Event.of(decision, kind, actor, detail), finding.pictures)
                    self._store.set_failures(lockout.failures)
            except StoreError:
                return Decision(Reason.STORE_FAULT, datetime.now(UTC))
            self._lockout = lockout
            return decision

    def set_lockdown(self, on: bool, actor: str) -> None:
        with self._lock, self._journal.watching():
            if on and self.door:
                self.door.lock()
            self._store.set_lockdown(on, actor)

    def forget_served_wait(self) -> None:
        """Or else a restart would impose it again."""
        with self._lock:
            self._lockout = self._lockout.at(time.monotonic())
            self._store.set_failures(self._lockout.failures)

    def _apply_policy(self, finding: Finding) -> Decision:
        now, people = self._now(), self._store.people
        try:
            person = people.get(finding.person_id) if finding.person_id else None
        except DamagedRecord as damage:
            return Decision(
                Reason.DAMAGED_RECORD, now.wall, people.name_of(damage.person_id), damage.person_id
            )
        return policy.decide(finding.reason, person, now, door=self._device_id, lockdown=self._store.lockdown)

    def _unlock(self, deadline: float) -> Reason | None:
        if time.monotonic() > deadline:  # the disk took so long that the person may have gone
            return Reason.STORE_FAULT
        try:
            if self.door:
                self.door.pulse()
        except RetinagateError as error:
            log.error("The relay failed: %s", error)
            return Reason.RELAY_FAULT
        return None
