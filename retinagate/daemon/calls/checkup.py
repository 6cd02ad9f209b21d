"""The part of `doctor` that needs the store."""

from typing import Any

from retinagate.daemon.protocol import Caller, call
from retinagate.daemon.service import Service


@call()
def store(service: Service, caller: Caller) -> dict[str, Any]:
    """Reads every record, and makes one write."""
    people = service.store.people
    with service.journal.watching():
        service.store.probe()
    people.check()
    return {
        "people": len(people),
        "damaged": sorted(people.name_of(person_id) or person_id for person_id in people.damaged),
        "audit_problem": service.store.audit.verify().problem,
        "clock_trusted": service.now().trusted,
        "site": service.site.status(),
    }
