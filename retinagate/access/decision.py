"""What a door answers: four outcomes, and the fixed list of reasons behind them."""

import uuid
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Self

from retinagate.access.clock import iso
from retinagate.access.hint import Hint

LIFETIME = timedelta(seconds=5)


class Outcome(StrEnum):
    GRANTED = "granted"
    DENIED = "denied"
    RETRY = "retry"
    FAULT = "fault"


class Reason(StrEnum):
    """Each reason belongs to one outcome. `message` is for the person, `remedy` for the operator."""

    outcome: Outcome
    message: str
    remedy: str

    def __new__(cls, code: str, outcome: str = "", message: str = "", remedy: str = "") -> Self:
        reason = str.__new__(cls, code)
        reason._value_ = code
        reason.outcome, reason.message, reason.remedy = Outcome(outcome), message, remedy
        return reason

    MATCH = "match", "granted", "Welcome.", "None needed."
    LOCAL_OPEN = "local_open", "granted", "Opened by an operator.", "None needed."
    REMOTE_OPEN = "remote_open", "granted", "Opened from afar.", "None needed."
    CARD_ONLY = "card_only", "granted", "Welcome.", "None needed."

    NO_MATCH = "no_match", "denied", "Not recognised.", "Try again, or enrol the person."
    DISABLED = "disabled", "denied", "Your access is switched off.", "Run `users enable NAME`."
    NOT_YET_VALID = (
        "not_yet_valid",
        "denied",
        "Your access has not begun yet.",
        "Wait, or change the first day with `users set`.",
    )
    EXPIRED = "expired", "denied", "Your access has ended.", "Change the last day with `users set`."
    OUTSIDE_SCHEDULE = (
        "outside_schedule",
        "denied",
        "You have no access at this hour.",
        "Change the schedule with `users set`, or check the box's time zone.",
    )
    HOLIDAY = (
        "holiday",
        "denied",
        "You have no access on a holiday.",
        "Name `holidays` in the schedule, or see `holidays list`.",
    )
    NOT_ENROLLED = "not_enrolled", "denied", "Your eye is not enrolled yet.", "Run `enroll --consent NAME`."
    NO_BADGE = (
        "no_badge",
        "denied",
        "You have no badge for this door.",
        "Give the person a badge that fits the panel's format, with `users set`.",
    )
    CLOCK_UNTRUSTED = (
        "clock_untrusted",
        "denied",
        "The door does not know the time.",
        "Let the box synchronise its clock, or fit a battery-backed one.",
    )
    WRONG_DOOR = (
        "wrong_door",
        "denied",
        "You have no access at this door.",
        "Change the person's doors with `users set` at the station.",
    )
    AWAITING_UPDATE = (
        "awaiting_update",
        "denied",
        "This door is waiting for your new record.",
        "Connect door and station to the broker; see `site status`.",
    )
    OUT_OF_SERVICE = (
        "out_of_service",
        "denied",
        "This door is not in service.",
        "It is joining its site, restored, cut off, stuck, expelled or renamed; see `site status`.",
    )
    DAMAGED_RECORD = (
        "damaged_record",
        "denied",
        "Your record is damaged.",
        "Remove the person and enrol them again; find out who changed the store.",
    )
    LOCKDOWN = (
        "lockdown",
        "denied",
        "The door is locked down.",
        "Run `door lockdown off` on the box, or `site lockdown off` at the station.",
    )
    LOCKED_OUT = "locked_out", "denied", "Too many failed attempts. Please wait.", "Wait 30 s."
    NO_CLAIM = (
        "no_claim",
        "denied",
        "Present your card or code first.",
        "Claim a name, then look into the camera within 10 s.",
    )
    REPLAY = "replay", "denied", "This picture was used before.", "Take a new picture."
    GAZE_NOT_FOLLOWED = (
        "gaze_not_followed",
        "denied",
        "Your eye did not follow the light. Step back and try again.",
        "Check the fixation lights, and the camera's frame rate and delay.",
    )

    UNREADABLE = (
        "unreadable",
        "retry",
        "The picture could not be read. Try again.",
        "Check the camera's file format.",
    )
    TOO_LARGE = "too_large", "retry", "The picture is too large.", "Lower the camera's resolution."
    TOO_SMALL = "too_small", "retry", "The picture is too small.", "Raise the camera's resolution."
    NO_RETINA = (
        "no_retina",
        "retry",
        "Move closer and look straight into the camera.",
        "Aim the camera with `camera check`.",
    )
    TOO_DARK = "too_dark", "retry", "Too dark. Open your eye wide and move closer.", "Raise the exposure."
    TOO_BRIGHT = "too_bright", "retry", "Too bright. Move back a little.", "Lower the exposure."
    NO_VESSELS = (
        "no_vessels",
        "retry",
        "The picture is blurred. Hold still and try again.",
        "Focus the camera and clean its lens.",
    )
    POOR_QUALITY = (
        "poor_quality",
        "retry",
        "The picture is not clear enough. Hold still and try again.",
        "Focus the camera, or try the other eye.",
    )
    STALE_IMAGE = (
        "stale_image",
        "retry",
        "The picture waited too long. Try again.",
        "Take a new picture; one that has waited over 5 s grants nothing.",
    )

    CAMERA_FAULT = "camera_fault", "fault", "The camera is out of order.", "Check its cable; run `doctor`."
    STORE_FAULT = (
        "store_fault",
        "fault",
        "The door cannot keep its records.",
        "Free some disk space, or make the disk writable again.",
    )
    RELAY_FAULT = "relay_fault", "fault", "The lock is out of order.", "Check the GPIO lines; run `doctor`."
    PANEL_FAULT = (
        "panel_fault",
        "fault",
        "The door cannot reach its access panel.",
        "Check the panel's cable and key; run `doctor`.",
    )
    INTERNAL_FAULT = "internal_fault", "fault", "The door is out of order.", "Read the daemon's log."


@dataclass(frozen=True)
class Decision:
    reason: Reason
    time: datetime
    user: str | None = None
    person_id: str | None = None  # for the audit trail; never published with the decision
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    hint: Hint | None = None

    @property
    def outcome(self) -> Outcome:
        return self.reason.outcome

    def to_json(self) -> dict[str, str]:
        fields = {
            "id": self.id,
            "time": iso(self.time),
            "expires": iso(self.time + LIFETIME),
            "outcome": self.outcome.value,
            "reason": self.reason.value,
        }
        if self.hint:
            fields["hint"] = self.hint.value
        return fields if self.user is None else fields | {"user": self.user}
