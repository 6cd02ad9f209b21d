"""`users`: daily work on the people who are enrolled."""

import json
import shlex
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from pathlib import Path
from typing import Annotated, Any

import typer

from retinagate.access.decision import Reason
from retinagate.cli import options
from retinagate.cli.connection import ask
from retinagate.cli.options import Json, Yes, confirm
from retinagate.cli.output import counted, fields, report, table, tell
from retinagate.errors import UsageError

app = typer.Typer(name="users", help="List, change, export and remove people.", no_args_is_help=True)


@app.command("list")
def list_people(as_json: Json = False) -> None:
    """List everyone."""
    people = ask("users.everyone")
    headings = ("Name", "State", "Templates", "From", "Until", "Schedule", "Doors", "Account")
    rows = map(_row, people)
    report(people, as_json, [] if as_json else table(headings, rows) if people else "Nobody is enrolled.")


@app.command()
def show(name: str, as_json: Json = False) -> None:
    """Show a person's limits, consent and last entry."""
    _report_person(ask("users.show", name=name), as_json)


@app.command()
def disable(name: str, as_json: Json = False) -> None:
    """Deny a person from the next frame on, and keep their templates."""
    person = ask("users.set_enabled", name=name, enabled=False)
    state = "disabled, and their record is damaged" if person.get("damaged") else _state(person)
    report(person, as_json, f"{person['name']} is {state}.")


@app.command()
def enable(name: str, as_json: Json = False) -> None:
    """Admit a disabled person again."""
    person = ask("users.set_enabled", name=name, enabled=True)
    text = f"{person['name']} is {_state(person)}."
    if not person["enabled"]:
        text = f"{person['name']} is no longer disabled at this door, but still is in the whole site. "
        text += remedy(Reason.DISABLED, person["name"], at_station=True)
    report(person, as_json, text)


@app.command()
def rename(name: str, new_name: str, as_json: Json = False) -> None:
    """Change a person's name, in the audit trail too."""
    person = ask("users.rename", name=name, new_name=new_name)
    report(person, as_json, f"{name} is now {person['name']}.")


@app.command("set")
def set_limits(
    name: str,
    valid_from: options.From = None,
    valid_until: options.Until = None,
    schedule: options.Schedule = None,
    account: options.Account = None,
    doors: options.Doors = None,
    as_json: Json = False,
) -> None:
    """Set a person's dates, weekly schedule, login account or doors."""
    changes = options.given_limits(
        valid_from=valid_from, valid_until=valid_until, schedule=schedule, account=account, doors=doors
    )
    if not changes:
        raise UsageError("Give at least one of --from, --until, --schedule, --account and --doors.")
    person = ask("users.set_limits", name=name, limits=changes)
    _report_person(person, as_json)
    warn_if_expired(person)


@app.command()
def remove(name: str, yes: Yes = False, as_json: Json = False) -> None:
    """Erase a person and their templates for good."""
    person = ask("users.find", name=name)
    confirm(f"Erase {person['name']} and their templates? This cannot be undone.", yes)
    report(ask("users.remove", name=person["id"]), as_json, f"Erased {person['name']}.")


@app.command("remove-eye")
def remove_eye(
    name: str,
    eye: Annotated[int, typer.Argument(help="Its number in `users show`.")],
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Erase the templates of one of a person's eyes."""
    person = ask("users.find", name=name)
    confirm(f"Erase eye {eye} of {person['name']}? This cannot be undone.", yes)
    person = ask("eyes.remove", name=person["id"], eye=eye)
    report(
        person, as_json, f"Erased it. {person['name']} has {counted(person['templates'], 'template')} left."
    )


@app.command()
def export(
    name: str,
    file: Annotated[
        Path | None, typer.Argument(help="A new, private file. Default: standard output.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write all that is held about a person, as JSON."""
    if file is None:
        print(json.dumps(ask("users.export", name=name), indent=None if as_json else 2))
        return
    from retinagate.storage.files import private_file

    with private_file(file) as output:
        output.write(json.dumps(ask("users.export", name=name), indent=2, ensure_ascii=False).encode())
    report(
        {"file": str(file)}, as_json, f"Wrote {file}. It holds biometric data: give it to that person only."
    )


def remedy(reason: Reason, name: str, *, at_station: bool = False) -> str:
    """With the name as it has to be typed."""
    text = f"{reason.remedy.removesuffix('.')} at the station." if at_station else reason.remedy
    return text.replace("NAME", "-- " * name.startswith("-") + shlex.quote(name))


def warn_if_expired(person: dict[str, Any]) -> None:
    if _has_expired(person):
        tell(f"Access for {person['name']} has ended: {_dates(person)[1]} is past. {Reason.EXPIRED.remedy}")


def _has_expired(person: dict[str, Any]) -> bool:
    return bool(until := person["valid_until"]) and datetime.fromisoformat(until) <= datetime.now(UTC)


def _row(person: dict[str, Any]) -> tuple[object, ...]:
    if person.get("damaged"):
        return person["name"], _state(person), *[None] * 6
    limits = (*_dates(person), person["schedule"], _doors(person), person["account"])
    return person["name"], _state(person), person["templates"], *limits


def _dates(person: dict[str, Any]) -> tuple[str | None, str | None]:
    return _as_typed(person["valid_from"]), _as_typed(person["valid_until"], end_of_day=True)


def _as_typed(moment: str | None, *, end_of_day: bool = False) -> str | None:
    """A limit at midnight is shown as the first or last day of access."""
    with suppress(OverflowError, ValueError):
        if moment and (local := datetime.fromisoformat(moment).astimezone()).time() == time():
            return str(local.date() - timedelta(days=end_of_day))
    return moment


def _eye(eye: dict[str, Any]) -> str:
    days = Counter(moment[:10] if moment else "before dates were kept" for moment in eye["templates"])
    return ", ".join(f"{counted(count, 'template')} from {day}" for day, count in days.items())


def _doors(person: dict[str, Any]) -> str:
    return "all" if person["doors"] is None else ", ".join(person["doors"])


def _access(person: dict[str, Any]) -> str:
    if not (refusal := person["refusal"]):
        return "yes"
    if refusal == Reason.WRONG_DOOR:  # as it should be at a station, so there is nothing to mend
        return "only at the doors below, not at this box"
    advice = remedy(Reason(refusal), person["name"], at_station=person["disabled_at_station"])
    return f"no, {refusal}. {advice}"


def _state(person: dict[str, Any]) -> str:
    if person.get("damaged"):
        return "DAMAGED"
    if person["enabled"]:
        return "enabled, but expired" if _has_expired(person) else "enabled"
    return "disabled at this door" if person["disabled_here"] else "disabled"


def _report_person(person: dict[str, Any], as_json: bool) -> None:
    valid_from, valid_until = _dates(person)
    lines = {
        "Name": person["name"],
        "State": _state(person),
        "Access now": _access(person),
        "Valid from": valid_from,
        "Valid until": valid_until,
        "Schedule": person["schedule"] or "always",
        **({"Week": person["week"]} if person["week"] else {}),
        "Doors": _doors(person),
        "Account": person["account"],
        "Templates": person["templates"],
        **{f"Eye {eye['number']}": _eye(eye) for eye in person["eyes"]},
        **({"Matches": f"getting weak. {person['weak_matches']}"} if person["weak_matches"] else {}),
        "Consent": f"{person['consent']}, recorded by {person['consent_by']}",
        "Last entry": person["last_entry"] or "none on record",
        "Id": person["id"],
    }
    report(person, as_json, fields(lines))
