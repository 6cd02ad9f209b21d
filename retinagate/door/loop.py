"""The door's loop: one frame a round, and one decision for each eye."""

import logging
import time
from dataclasses import replace

from retinagate.access.attempt import Finding
from retinagate.access.audit import Event, Kind
from retinagate.access.claims import Claim, Claims
from retinagate.access.decision import Outcome, Reason
from retinagate.config.schema import Config
from retinagate.door import display
from retinagate.door.frames import FrameAttempts, Probe
from retinagate.door.gate import Gate
from retinagate.door.matcher import Matcher
from retinagate.door.shared_camera import SharedCamera
from retinagate.hardware.camera.frame import Frame
from retinagate.hardware.gpio.signals import DIRECTIONS
from retinagate.storage.errors import StoreError
from retinagate.storage.health import StoreHealth

log = logging.getLogger(__name__)

ROUND = 0.1  # s that a round waits for a frame
STEADY = 3.0  # s of health before a camera counts as back, so that a flapping one is one fault
MAX_CRASHES = 3  # attempts in a row; after that a new process is the better hope


class DoorLoop:
    def __init__(
        self,
        config: Config,
        camera: SharedCamera,
        claims: Claims,
        matcher: Matcher,
        gate: Gate,
        store_health: StoreHealth,
        attempts: FrameAttempts,
    ) -> None:
        self._needs_claim, self._spooled = config.access.mode == "verify", config.camera.kind == "spool"
        self._shared, self._claims, self._matcher, self._gate = camera, claims, matcher, gate
        self._store_health, self._attempts = store_health, attempts
        self._claim: Claim | None = None
        self._idle = self._working = True
        self._last_fault: float | None = None
        self._crashes = 0

    def step(self) -> None:
        lent = not self._shared.door_may_read(self._idle)
        frame = None if lent else self._shared.camera.next_frame(ROUND)
        if lent:
            self._turn_away()
            time.sleep(ROUND / 5)
        working = self._camera_works()
        if frame and (working or frame.single):
            self._read(frame)
        self._idle = not (frame and frame.single) and not (working and self._attempts.present)
        self._gate.display.set(self._state(working, lent))

    def _judge(self, frame: Frame) -> None:
        """From a frame to a decision."""
        if probe := self._attempts.follow(frame):
            self._claim = self._claim or self._claims.take(time.monotonic())
            found = self._gate.barrier(probe.picture) or self._match(probe)
            self._attempts.note(found)
        if finding := self._attempts.finding_after(frame):
            claimed = self._claim.person_id if self._claim else None
            self._gate.decide(replace(finding, claimed=claimed), taken=frame.taken)
            if self._claim and finding.reason.outcome is Outcome.RETRY:
                self._claims.give_back(self._claim)
            self._crashes = 0

    def _match(self, probe: Probe) -> str | Reason | None:
        claim, now = self._claim, time.monotonic()
        if claim is None:
            return (
                Reason.NO_CLAIM if self._needs_claim else self._matcher.identify(probe.template, probe.frames)
            )
        if claim.person_id is None or not claim.holds(now):
            return None
        return self._matcher.verify(claim.person_id, probe.template, probe.frames)

    def _read(self, frame: Frame) -> None:
        """Whatever goes wrong with a frame becomes a fault, and the door stays shut."""
        try:
            self._judge(frame)
        except StoreError as error:
            log.error("An attempt could not read the store: %s", error)
            self._fail(Reason.STORE_FAULT)
        except Exception:
            log.exception("An attempt failed")
            self._fail(Reason.INTERNAL_FAULT)
            self._crashes += 1
            if self._crashes >= MAX_CRASHES:
                raise
        if not self._attempts.undecided:
            self._claim = None

    def _fail(self, reason: Reason) -> None:
        self._turn_away()
        self._gate.decide(Finding(reason))

    def _turn_away(self) -> None:
        """Whoever is in front of the camera now gets no decision until they have left."""
        self._claim = None
        if self._spooled:
            self._attempts.abandon()
        else:
            self._attempts.dismiss(time.monotonic())

    def _camera_works(self) -> bool:
        problem, now = self._shared.camera.health().problem, time.monotonic()
        if problem:
            if self._working:
                log.error("%s", problem)
                self._gate.decide(Finding(Reason.CAMERA_FAULT))
            self._attempts.blind(now)
            self._claim, self._last_fault = None, now
        elif self._last_fault is not None and now - self._last_fault > STEADY:
            self._last_fault = None
            log.info("The camera works again")
            self._store_health.note(Event(Kind.RECOVERED, reason=Reason.CAMERA_FAULT))
        self._working = not problem
        return self._working

    def _state(self, working: bool, lent: bool) -> display.State:
        if not working:
            return display.CAMERA_FAULT
        if self._store_health.problem:
            return display.STORE_FAULT
        if lent:
            return self._shared.notice
        hint = self._attempts.hint
        if self._attempts.undecided:
            return display.guiding(hint) if hint else display.HOLD_STILL
        if barrier := self._gate.barrier():
            return display.barred(barrier)
        if self._attempts.lingering:
            return display.STEP_BACK
        if hint and hint in DIRECTIONS:  # after a `retry`
            return display.guiding(hint)
        return display.CLAIM_FIRST if self._needs_claim else display.READY
