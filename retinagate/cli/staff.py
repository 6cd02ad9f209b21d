"""`users import`: a staff list, and its people's pictures."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO

import typer

from retinagate.cli.connection import ask, connected
from retinagate.cli.options import Json, Yes, confirm, one_of
from retinagate.cli.output import counted, report, tell
from retinagate.control.staff.dates import DateOrder
from retinagate.errors import RetinagateError, UsageError, failing_as
from retinagate.text import as_typed

if TYPE_CHECKING:
    from retinagate.control.staff.pictures import Folders, Prepared

Result = dict[str, Any]

LEFT_EXIT_STATUS = 1  # the list was imported, but someone could not be enrolled
OPTIONS = {"valid_from": "from", "valid_until": "until", "card_only": "card-only"}


def import_list(
    file: Annotated[Path, typer.Argument(help="CSV or xlsx. Columns: name, and the options of `users set`.")],
    pictures: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Enrol from FOLDER/<number or name>/.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would change.")] = False,
    consent: Annotated[
        bool, typer.Option("--consent", help="These people have agreed; this is recorded.")
    ] = False,
    dates: Annotated[
        DateOrder | None,
        typer.Option(
            parser=one_of(DateOrder), metavar="day-first|month-first", help="How to read 01/02/2030."
        ),
    ] = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Add and change people from a staff list. Nobody is removed."""
    from retinagate.control.staff.pictures import Folders
    from retinagate.control.staff.sheets import read_bytes

    if pictures and not (consent or dry_run):
        raise UsageError("Enrolment needs each person's consent: ask them, then give --consent.")
    with failing_as(UsageError, f"Cannot read {file}"), file.open("rb") as opened:
        content = read_bytes(opened)
    folders = Folders(pictures) if pictures else None

    def load(**arguments: Any) -> Result:
        with _in_memory(content) as copy:
            result: Result = ask("staff.load", files=[copy], consent=consent, dates=dates, **arguments)
        return result

    result = load(dry_run=True)
    if not (dry_run or result["problems"]) and (result["added"] or result["changed"]):
        if (result["changed"] or result["ignored_columns"] or result["doubts"]) and not yes:
            for line in [*_changes(result, "changed"), *_doubts(result)]:
                tell(line)
            confirm(f"Add {result['added']:,} and change {result['changed']:,}?", yes)
        result = load(dry_run=False, revision=result["revision"])
    if folders and not result["problems"]:
        result |= _enrol_all(result["rows"], folders, dry_run=dry_run)
    report(result, as_json, _lines(result, dry_run=dry_run))
    if result["problems"]:
        raise typer.Exit(UsageError.exit_status)
    if result.get("left") and not dry_run:
        raise typer.Exit(LEFT_EXIT_STATUS)


def _enrol_all(rows: list[Result], folders: "Folders", *, dry_run: bool) -> Result:
    from rich.console import Console
    from rich.progress import track

    from retinagate.control.staff.pictures import prepare_all

    due = [(each, folders.of(each)) for each in rows if not (each["has_eye"] or each["card_only"])]
    left = [_note(each, why) for each, why in due if isinstance(why, str)]
    ready = [(each, folder) for each, folder in due if isinstance(folder, Path)]
    left_out, enrolled = [], len(ready)
    if ready and not dry_run:
        screen = Console(stderr=True)
        with connected() as call:
            work = prepare_all([folder for _, folder in ready], call("staff.lens_pattern"))
            bar = track(
                work, "Enrolling", len(ready), console=screen, transient=True, disable=not screen.is_terminal
            )
            for (person, _), prepared in zip(ready, bar, strict=True):
                left_out += [_note(person, why) for why in prepared.left_out]
                if refusal := prepared.refusal or _enrol(call, person, prepared):
                    left.append(_note(person, refusal))
                    enrolled -= 1
    left.sort(key=lambda each: each["row"])
    return {"enrolled": enrolled, "left": left, "left_out": left_out, "unclaimed": folders.unclaimed(rows)}


def _enrol(call: Callable[..., Any], person: Result, prepared: "Prepared") -> str | None:
    """Returns why this one person was refused. A fault ends the import, which a second run resumes."""
    from retinagate.storage.sealing import pack

    with _in_memory(pack(pack(vars(each).values()) for each in prepared.captures)) as file:
        try:
            call("staff.enroll", files=[file], person_id=person["id"], consent=True)
        except RetinagateError as error:
            if error.exit_status == RetinagateError.exit_status:
                raise
            return str(error)
    person["has_eye"] = True
    return None


@contextmanager
def _in_memory(content: bytes) -> Iterator[BinaryIO]:
    """A file to attach to a call. Badges and templates must not reach a disk."""
    with os.fdopen(os.memfd_create("retinagate"), "r+b") as file:
        file.write(content)
        file.seek(0)
        yield file


def _note(person: Result, why: str) -> Result:
    return {"row": person["row"], "name": person["name"], "number": person["number"], "why": why}


def _lines(result: Result, *, dry_run: bool) -> Iterator[str]:
    if dry_run:
        yield from _changes(result, "added", "changed")
    yield from _doubts(result)
    yield from (f"Row {each['row']}: {each['message']}" for each in result["problems"])
    if result["problems"]:
        yield f"Nothing was changed, since the list has {counted(len(result['problems']), 'problem')}."
        return
    add, change = ("Would add", "change") if dry_run else ("Added", "changed")
    yield f"{add} {result['added']:,}, {change} {result['changed']:,}; {result['unchanged']:,} unchanged."
    if result["not_listed"]:
        yield f"People who are not in the list, and stay as they are: {result['not_listed']:,}."
    if "left" in result:
        yield from (f"{_who(each)}: left out {each['why']}" for each in result["left_out"])
        yield from (f"The folder {name} belongs to nobody in the list." for name in result["unclaimed"])
        enrol = "Would try to enrol" if dry_run else "Enrolled"
        yield f"{enrol} {result['enrolled']:,}; {len(result['left']):,} left."
        yield from (f"{_who(each)}: {each['why']}" for each in result["left"])
    elif waiting := sum(not (each["has_eye"] or each["card_only"]) for each in result["rows"]):
        yield f"Without an eye, and so admitted nowhere: {waiting:,}. See `users list --state not-enrolled`."


def _changes(result: Result, *actions: str) -> Iterator[str]:
    for row in (each for each in result["rows"] if each["action"] in actions):
        is_new = row["action"] == "added"
        changes = [
            f"{OPTIONS.get(name, name)} "
            + " -> ".join(_shown(name, each[side]) for side in ("from", "to")[is_new:])
            for name, each in row["changes"].items()
            if not (is_new and name in ("name", "number"))
        ]
        yield f"{_who(row)}: " + "; ".join(["new"] * is_new + changes)


def _shown(name: str, value: Any) -> str:
    if name == "card_only":
        return "yes" if value else "no"
    if not value:
        return "all" if name == "doors" else "none"
    if name == "consent":
        return "recorded"
    if name.startswith("valid_"):
        return str(as_typed(value, end_of_day=name == "valid_until"))
    return ", ".join(value) if isinstance(value, list) else str(value)


def _doubts(result: Result) -> Iterator[str]:
    if result["ignored_columns"]:
        yield f"Columns that are not read: {'; '.join(result['ignored_columns'])}."
    yield from (f"Check row {each['row']}: {each['message']}" for each in result["doubts"])


def _who(row: Result) -> str:
    return f"Row {row['row']}, {row['name']}" + (f" ({row['number']})" if row["number"] else "")
