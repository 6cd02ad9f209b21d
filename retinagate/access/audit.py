"""What the audit trail records."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from retinagate.access.clock import iso
from retinagate.access.decision import Outcome


class Kind(StrEnum):
    DECISION = "decision"
    VERIFY = "verify"  # a report to an operator or a remote caller; opens nothing
    IDENTIFY = "identify"
    LOGIN = "login"
    CLAIM = "claim"
    ADDED = "added"  # a person without an eye
    ENROLLED = "enrolled"
    CHANGED = "changed"
    DISABLED = "disabled"
    ENABLED = "enabled"
    REMOVED = "removed"
    GROUP = "group"
    HOLIDAY = "holiday"
    EXPORTED = "exported"
    CAPTURED = "captured"
    LOCKDOWN = "lockdown"
    DOOR = "door"  # the contact and the exit button
    REQUEST = "request"
    REQUEST_DROPPED = "request_dropped"
    STARTED = "started"
    STOPPED = "stopped"
    FAULT = "fault"
    RECOVERED = "recovered"
    DAMAGE = "damage"
    BACKUP = "backup"
    RESTORED = "restored"
    KEY_ROTATED = "key_rotated"
    SITE = "site"
    PAIRING = "pairing"  # with a panel or a card reader
    OPERATOR = "operator"  # added, removed or signed in


WRONG_PASSPHRASE = "wrong_passphrase"  # a reason that anyone who reaches the console can cause


@dataclass(frozen=True)
class Event:
    """Stored in the clear and never erased: `person_id` may point to a person, but no field names one."""

    kind: Kind
    outcome: Outcome | None = None
    reason: str | None = None
    person_id: str | None = None
    actor: str | None = None  # who asked: "uid 0", "operator Maria", "mqtt", "station"
    detail: str | None = None
    id: str | None = None  # of the decision or request

    @property
    def coalesces(self) -> bool:
        is_fault = self.outcome is Outcome.FAULT or self.kind is Kind.FAULT
        return is_fault or self.kind is Kind.REQUEST_DROPPED or self.reason == WRONG_PASSPHRASE


@dataclass(frozen=True)
class Record:
    sequence: int
    time: datetime
    event: Event
    count: int = 1  # how many like events it stands for
    user: str | None = None  # looked up on reading, so that it goes when the person is removed

    def to_json(self) -> dict[str, Any]:
        """Flat, with every field of RECORD_FIELDS that has a value."""
        fields = {"sequence": self.sequence, "time": iso(self.time), "user": self.user, "count": self.count}
        fields |= vars(self.event)
        return {name: fields[name] for name in RECORD_FIELDS if fields[name] is not None}


RECORD_FIELDS = (
    *("sequence", "time", "kind", "outcome", "reason", "user"),
    *("person_id", "actor", "detail", "id", "count"),
)
