"""Retention limits count the time that the daemon has run, so no setting of the clock advances them."""

from contextlib import suppress
from dataclasses import dataclass

from retinagate.access.clock import Now
from retinagate.storage.ledger import Ledger
from retinagate.storage.people import People
from retinagate.storage.sealing import BrokenSeal

DAY = 86_400  # seconds


@dataclass(frozen=True)
class Retention:
    audit_days: float = 365
    audit_records: int = 500_000
    expired_days: float = 90


def erase_long_expired(people: People, ledger: Ledger, now: Now, days: float) -> None:
    """Note when each person is first seen expired, and erase those who have stayed so for the whole limit."""
    running_time = ledger.get("running_time", 0)
    noted: dict[str, float] = {}
    with suppress(BrokenSeal):  # the count starts again, which errs towards keeping
        noted = ledger.document("expired") or {}
    expired = {person_id: noted.get(person_id, running_time) for person_id in people.expired(now.wall)}
    for person_id, since in list(expired.items()):
        if running_time - since >= days * DAY:
            people.remove_if_expired(person_id, now.wall)
            del expired[person_id]
    if expired != noted:
        ledger.set_document("expired", expired)
