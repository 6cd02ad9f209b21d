"""Reading and checking the audit trail."""

from itertools import islice
from typing import Annotated, Any

from pydantic import Field, PositiveInt

from retinagate.access.audit import Kind
from retinagate.access.clock import parse_time
from retinagate.access.decision import Outcome
from retinagate.control.protocol import Caller
from retinagate.control.service import Service, call

PAGE = 5000  # records to a call, which bounds the daemon's memory


@call()
def read(
    service: Service,
    caller: Caller,
    after: Annotated[int, Field(ge=0, lt=2**63)] = 0,
    since: str | None = None,
    until: str | None = None,
    user: str | None = None,
    outcome: Outcome | None = None,
    kind: Kind | None = None,
    last: PositiveInt | None = None,
) -> dict[str, Any]:
    records = service.store.audit.read(
        after=after,
        since=None if since is None else parse_time(since),
        until=None if until is None else parse_time(until, end_of_day=True),
        person_id=None if user is None else service.store.people.require(user),
        outcome=outcome,
        kind=kind,
        last=last,
    )
    page = [record.to_json() for record in islice(records, PAGE)]
    return {"records": page, "more": len(page) == PAGE}


@call()
def verify(service: Service, caller: Caller) -> dict[str, Any]:
    report = service.store.audit.verify()
    return {"intact": report.intact, "records": report.records, "problem": report.problem}
