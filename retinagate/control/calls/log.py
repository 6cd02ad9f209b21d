"""Reading and checking the audit trail."""

import re
from itertools import islice
from typing import Annotated, Any

from pydantic import Field, PositiveInt

from retinagate.access.audit import Kind
from retinagate.access.clock import parse_time
from retinagate.access.decision import Outcome
from retinagate.control.protocol import Caller
from retinagate.control.service import Service, call
from retinagate.errors import UsageError
from retinagate.storage.history import PAGE, History, Search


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
    return {"records": page, "more": len(page) == PAGE, "has_doors": bool(service.store.collected.counts())}


@call()
def history(
    service: Service,
    caller: Caller,
    door: str | None = None,
    user: str | None = None,
    since: str | None = None,
    until: str | None = None,
    outcome: Outcome | None = None,
    kind: Kind | None = None,
    newest_first: bool = True,
    limit: Annotated[int, Field(ge=1, le=PAGE)] = 100,
    cursor: str | None = None,
) -> dict[str, Any]:
    """One page of every door's records, by time. For the next, pass `next` as the cursor.

    `incomplete` names each box that may have more of the records asked for, and says why.
    """
    history, site_doors = History(service.store, service.config.device_id), service.site.doors()
    doors = sorted({*history.doors(), *(each["device_id"] for each in site_doors)})
    if door is not None and door not in doors:
        site = service.site.status()
        elsewhere = (
            f" The station, {site['station']}, has them all." if site and site["role"] == "door" else ""
        )
        raise UsageError(f"This box has no history of {door!r}, only of {', '.join(doors)}.{elsewhere}")
    search = Search(
        door,
        None if user is None else service.store.people.require(user),
        None if since is None else parse_time(since),
        None if until is None else parse_time(until, end_of_day=True),
        outcome,
        kind,
        newest_first,
    )
    records, past = history.page(search, limit, None if cursor is None else _place(cursor))
    return {
        "records": records,
        "next": past and " ".join(map(str, past)),
        "doors": doors,
        "incomplete": service.site.incomplete(door),
    }


@call()
def verify(service: Service, caller: Caller) -> dict[str, Any]:
    """`doors` has the station's copies of its doors' trails."""
    store = service.store
    own, doors = (
        store.audit.verify(),
        {door: store.collected.verify(door) for door in store.collected.counts()},
    )
    problem = next((each.problem for each in (own, *doors.values()) if each.problem), None)
    return {
        "intact": problem is None,
        "records": own.records,
        "problem": problem,
        "doors": {door: report.records for door, report in doors.items()},
    }


def _place(cursor: str) -> tuple[str, str, int]:
    if not (parts := re.fullmatch(r"([ -~]*) ([!-~]+) ([0-9]{1,18})", cursor)):
        raise UsageError("The cursor is not one that an earlier page gave.")
    return parts[1], parts[2], int(parts[3])
