"""`log`: reading the audit trail, and checking its chain."""

import json
import sys
from collections.abc import Iterator
from itertools import chain, islice
from typing import Annotated, Any

import typer

from retinagate.access.audit import RECORD_FIELDS, Kind
from retinagate.access.clock import local_time
from retinagate.access.decision import Outcome
from retinagate.cli.connection import ask
from retinagate.cli.options import Json, one_of
from retinagate.cli.output import counted, report, tell
from retinagate.errors import RetinagateError, UsageError
from retinagate.text import plain, write_csv

app = typer.Typer(name="log", invoke_without_command=True)

Record = dict[str, Any]

PAGE = 5000  # records to a call


@app.callback()
def read(
    context: typer.Context,
    door: Annotated[
        str | None, typer.Option(metavar="DEVICE_ID", help="At the station: this door's records, or `all`.")
    ] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="From this day or moment on.")] = None,
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="Up to this moment, or day's end.")
    ] = None,
    user: Annotated[str | None, typer.Option("--user", "--person", help="Only this person's.")] = None,
    outcome: Annotated[
        Outcome | None,
        typer.Option(parser=one_of(Outcome), metavar="|".join(Outcome), help="Only this outcome."),
    ] = None,
    kind: Annotated[
        Kind | None,
        typer.Option(parser=one_of(Kind), metavar="KIND", help="Such as decision, enrolled or login."),
    ] = None,
    last: Annotated[int | None, typer.Option(min=1, help="Only the newest so many.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON lines.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Show the audit trail, oldest first."""
    if context.invoked_subcommand:
        return
    if as_json and as_csv:
        raise UsageError("Give --json or --csv, not both.")
    filters = {"since": since, "until": until, "user": user, "outcome": outcome, "kind": kind}
    records = _own_records(last, filters) if door is None else _history(door, last, filters)
    columns = RECORD_FIELDS if door is None else (*RECORD_FIELDS, "door")
    first = list(islice(records, 1))  # so that an error comes before any output
    if as_csv:
        rows = (map(record.get, columns) for record in chain(first, records))
        write_csv(sys.stdout, chain([columns], rows))
    elif first or as_json:
        sys.stdout.writelines(
            (json.dumps if as_json else _line)(each) + "\n" for each in chain(first, records)
        )
    else:
        tell("No records.")


@app.command()
def verify(as_json: Json = False) -> None:
    """Check that no record was changed, removed or added."""
    result = ask("log.verify")
    intact = f"The audit trail is intact: {counted(result['records'], 'record')}."
    if doors := result["doors"]:
        intact += f" So are the {counted(sum(doors.values()), 'record')} from {counted(len(doors), 'door')}."
    report(result, as_json, intact if result["intact"] else f"The audit trail is broken: {result['problem']}")
    raise typer.Exit(0 if result["intact"] else RetinagateError.exit_status)


def _history(door: str, last: int | None, filters: dict[str, Any]) -> Iterator[Record]:
    filters = filters | {"door": None if door.lower() == "all" else door}
    if last is None:
        return _pages(filters | {"newest_first": False, "limit": PAGE})
    newest = _pages(filters | {"newest_first": True, "limit": min(last, PAGE)})
    return reversed(list(islice(newest, min(last, sys.maxsize))))


def _pages(arguments: dict[str, Any]) -> Iterator[Record]:
    page = ask("log.history", **arguments)
    for door, cause in page["incomplete"].items():
        tell(f"{door} may hold more records: {cause}.")
    yield from page["records"]
    while page["next"]:
        page = ask("log.history", cursor=page["next"], **arguments)
        yield from page["records"]


def _own_records(last: int | None, filters: dict[str, Any]) -> Iterator[Record]:
    page = ask("log.read", last=last, **filters)
    if page["has_doors"]:
        tell("These are the station's own records. For every door's, add `--door all`.")
    yield from page["records"]
    while page["more"]:
        page = ask("log.read", after=page["records"][-1]["sequence"], **filters)
        yield from page["records"]


def _line(record: Record) -> str:
    words = [
        record.get("door"),
        " ".join(record[field] for field in ("kind", "outcome", "reason") if field in record),
        record.get("user") or ("(erased)" if "person_id" in record else None),
        record.get("detail"),
        record.get("actor") and f"by {record['actor']}",
        record["count"] > 1 and f"{record['count']} times",
    ]
    return plain(f"{record['sequence']:>6}  {local_time(record['time'])}  {'  '.join(filter(None, words))}")
