"""The door's loop: one frame a round, and one decision for each eye."""

import logging
import time
from collections import deque
from typing import TYPE_CHECKING

from retinagate.access.attempt import Finding
from retinagate.access.audit import Event, Kind
from retinagate.access.claims import Claim
from retinagate.access.decision import Reason
from retinagate.daemon import display
from retinagate.daemon.frames import Departure, FrameAttempts
from retinagate.daemon.matcher import id_of
from retinagate.daemon.shared_camera import SharedCamera
from retinagate.hardware.camera.frame import Camera, Frame
from retinagate.recognition.lens import EYES, LensWatch
from retinagate.recognition.template import Template
from retinagate.storage.errors import StoreError

if TYPE_CHECKING:
    from retinagate.daemon.service import Service

log = logging.getLogger(__name__)

ROUND = 0.1  # s that a round waits for a frame
STEADY = 3.0  # s of health before a camera counts as back, so that a flapping one is one fault
MAX_CRASHES = 3  # attempts in a row; after that a new process is the better hope


class Reader:
    def __init__(self, service: "Service", camera: Camera) -> None:
        self._service, self._gate, self._matcher = service, service.gate, service.matcher
        self.shared = SharedCamera(camera)
        self.lens = LensWatch()
        self._decided: deque[Template] = deque(maxlen=EYES)
        self._frames = FrameAttempts(self._examine, service.store.has_seen)
        self._claim: Claim | None = None
        self._departure: Departure | None = None  # of an eye that the door must not judge
        self._idle = self._working = True
        self._last_fault: float | None = None
        self._crashes = 0

    def step(self) -> None:
        lent = not self.shared.door_may_read(self._idle)
        frame = None if lent else self.shared.camera.next_frame(ROUND)
        if lent:
            self._turn_away()
            time.sleep(ROUND / 5)
        working = self._camera_works()
        if frame and (working or frame.single):
            self._read(frame)
        occupied = self._frames.attempts.present or self._departure is not None
        self._idle = not (frame and frame.single) and not (working and occupied)
        self._gate.display.set(self._state(working, lent))

    def inspect_lens(self) -> None:
        """For the upkeep thread: it takes several comparisons, which the next person should not wait for."""
        for _ in range(len(self._decided)):
            self.lens.observe(self._decided.popleft())

    def _read(self, frame: Frame) -> None:
        try:
            if self._departure and not self._departure.is_over(frame):
                return
            self._departure = None
            if finding := self._frames.take(frame):
                self._gate.decide(finding, taken=frame.taken)
                if self._frames.template:
                    self._decided.append(self._frames.template)
                self._crashes = 0
        except StoreError as error:
            log.error("An attempt could not read the store: %s", error)
            self._fail(Reason.STORE_FAULT)
        except Exception:
            log.exception("An attempt failed")
            self._fail(Reason.INTERNAL_FAULT)
            self._crashes += 1
            if self._crashes >= MAX_CRASHES:
                raise
        if not self._frames.attempts.undecided:
            self._claim = None

    def _examine(self, template: Template, frames: int) -> str | Reason | None:
        if barrier := self._gate.barrier():
            return barrier
        now = time.monotonic()
        claim = self._claim = self._claim or self._service.claims.take(now)
        if claim is None:
            if self._service.config.access.mode == "verify":
                return Reason.NO_CLAIM
            return id_of(self._matcher.identify(template, frames))
        if claim.person_id is None or not claim.holds(now):
            return None
        return id_of(self._matcher.verify(claim.person_id, template, frames))

    def _fail(self, reason: Reason) -> None:
        self._turn_away()
        self._gate.decide(Finding(reason))

    def _turn_away(self) -> None:
        """Whoever is in front of the camera now gets no decision until they have left."""
        self._frames.attempts.abandon()
        self._claim = None
        if self._service.config.camera.kind != "spool":
            self._departure = Departure(time.monotonic())

    def _camera_works(self) -> bool:
        problem, now = self.shared.camera.health().problem, time.monotonic()
        if problem:
            if self._working:
                log.error("%s", problem)
                self._gate.decide(Finding(Reason.CAMERA_FAULT))
            self._frames.attempts.blind(now)
            self._claim, self._last_fault = None, now
        elif self._last_fault is not None and now - self._last_fault > STEADY:
            self._last_fault = None
            log.info("The camera works again")
            self._service.audit(Event(Kind.RECOVERED, reason=Reason.CAMERA_FAULT))
        self._working = not problem
        return self._working

    def _state(self, working: bool, lent: bool) -> display.State:
        if not working:
            return display.CAMERA_FAULT
        if self._service.journal.problem:
            return display.STORE_FAULT
        if lent:
            return display.LENT
        if self._frames.attempts.undecided:
            return display.HOLD_STILL
        if self._service.store.lockdown:
            return display.LOCKDOWN
        if self._gate.out_of_service:
            return display.OUT_OF_SERVICE
        if self._gate.wait_remaining:
            return display.LOCKED_OUT
        if self._departure or self._frames.attempts.lingering:
            return display.STEP_BACK
        return display.CLAIM_FIRST if self._service.config.access.mode == "verify" else display.READY
