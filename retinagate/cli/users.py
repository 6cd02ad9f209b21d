"""`users`: daily work on the people who are enrolled."""

import json
import shlex
import sys
from collections import Counter
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from retinagate.access.clock import local_time
from retinagate.access.decision import Reason
from retinagate.cli import options
from retinagate.cli.connection import ask
from retinagate.cli.options import Json, Yes, confirm, one_of
from retinagate.cli.output import counted, fields, report, table, tell
from retinagate.cli.staff import import_list
from retinagate.errors import UsageError
from retinagate.text import as_typed

app = typer.Typer(name="users", help="List, change, export and remove people.", no_args_is_help=True)


class State(StrEnum):
    ENABLED = "enabled"
    DISABLED = "disabled"
    EXPIRED = "expired"
    NOT_ENROLLED = "not-enrolled"
    CARD_ONLY = "card-only"
    NO_BADGE = "no-badge"


@app.command("list")
def list_people(
    search: Annotated[list[str] | None, typer.Argument(help="Parts of a name, number or account.")] = None,
    group: Annotated[str | None, typer.Option(help="Only its members.")] = None,
    door: Annotated[str | None, typer.Option(help="Only those who have this door.")] = None,
    badge: Annotated[str | None, typer.Option(metavar="FACILITY:NUMBER", help="Only its holder.")] = None,
    state: Annotated[State | None, typer.Option(parser=one_of(State), metavar="|".join(State))] = None,
    as_json: Json = False,
) -> None:
    """List everyone, or those who fit."""
    filters: dict[str, Any] = {
        "group": group,
        "door": door,
        "badge": badge,
        "state": state and state.replace("-", "_"),
    }
    people = ask("users.everyone", search=" ".join(search or ()), **filters)
    nobody = "Nobody fits." if search or any(filters.values()) else "Nobody is enrolled."
    report(people, as_json, [] if as_json else _table(people) if people else nobody)


@app.command()
def show(name: str, as_json: Json = False) -> None:
    """Show a person, and what admits or refuses them at each door."""
    report_person(ask("users.show", name=name), as_json)


@app.command()
def add(
    name: str,
    valid_from: options.From = None,
    valid_until: options.Until = None,
    schedule: options.Schedule = None,
    account: options.Account = None,
    doors: options.Doors = None,
    number: options.Number = None,
    badges: options.Badges = None,
    groups: options.Groups = None,
    card_only: options.CardOnly = None,
    as_json: Json = False,
) -> None:
    """Add a person ahead of their eye, or one who has only a card."""
    limits = options.given_limits(
        valid_from=valid_from, valid_until=valid_until, schedule=schedule, account=account, doors=doors
    ) | options.given_limits(number=number, badges=badges, groups=groups, card_only=card_only)
    report_person(ask("users.add", name=name, limits=limits), as_json)


app.command("import")(import_list)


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
    names: Annotated[list[str], typer.Argument(metavar="NAME...")],
    valid_from: options.From = None,
    valid_until: options.Until = None,
    schedule: options.Schedule = None,
    account: options.Account = None,
    doors: options.Doors = None,
    number: options.Number = None,
    badges: options.Badges = None,
    groups: options.Groups = None,
    card_only: options.CardOnly = None,
    as_json: Json = False,
) -> None:
    """Set the number, badges, groups, dates, schedule, account or doors of one or more people."""
    changes = options.given_limits(
        valid_from=valid_from, valid_until=valid_until, schedule=schedule, account=account, doors=doors
    ) | options.given_limits(number=number, badges=badges, groups=groups, card_only=card_only)
    if not changes:
        raise UsageError(
            "Give at least one option, such as --group or --until; `users set --help` lists them."
        )
    if len(names) == 1:
        people = [ask("users.set_limits", name=names[0], limits=changes)]
        report_person(people[0], as_json)
    else:
        people = ask("users.set_many", names=names, limits=changes)
        report(people, as_json, _table(people))
    for person in people:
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
    html: Annotated[
        bool, typer.Option("--html", help="Write a page that the person can read, as FILE.html does.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write all that is held about a person, as JSON or as a page."""
    as_page = html or (file is not None and file.suffix.lower() in (".html", ".htm"))
    if file is None:
        if html and as_json:
            raise UsageError("Give --html or --json, not both.")
        if html:
            sys.stdout.buffer.write(ask("users.export_page", name=name).encode())
        else:
            print(json.dumps(ask("users.export", name=name), indent=None if as_json else 2))
        return
    from retinagate.storage.files import private_file

    with private_file(file) as output:
        if as_page:
            output.write(ask("users.export_page", name=name).encode())
        else:
            output.write(json.dumps(ask("users.export", name=name), indent=2, ensure_ascii=False).encode())
    kind = "personal" if as_page else "biometric"
    report({"file": str(file)}, as_json, f"Wrote {file}. It holds {kind} data: give it to that person only.")


def remedy(reason: Reason, name: str, *, at_station: bool = False) -> str:
    """With the name as it has to be typed."""
    text = f"{reason.remedy.removesuffix('.')} at the station." if at_station else reason.remedy
    return text.replace("NAME", "-- " * name.startswith("-") + shlex.quote(name))


def warn_if_expired(person: dict[str, Any]) -> None:
    if _has_expired(person):
        tell(f"Access for {person['name']} has ended: {_dates(person)[1]} is past. {Reason.EXPIRED.remedy}")


def _has_expired(person: dict[str, Any]) -> bool:
    return bool(until := person["valid_until"]) and datetime.fromisoformat(until) <= datetime.now(UTC)


def _table(people: list[dict[str, Any]]) -> list[str]:
    """The columns of numbers, groups and badges come only if somebody has one."""
    rows = list(map(_row, people))
    further = [each for each in ("Number", "Groups", "Badges") if any(row.get(each) for row in rows)]
    headings = ["Name", "State", "Templates", "From", "Until", "Schedule", "Doors", "Account", *further]
    return table(headings, ([row.get(each) for each in headings] for row in rows))


def _row(person: dict[str, Any]) -> dict[str, object]:
    row: dict[str, object] = {"Name": person["name"], "State": _state(person)}
    if person.get("damaged"):
        return row
    row["From"], row["Until"] = _dates(person)
    row |= {each.title(): person[each] for each in ("templates", "account", "number")}
    return row | {
        "Schedule": person["schedule"] or _by_group(person),
        "Doors": _doors(person),
        "Groups": ", ".join(person["groups"]) or None,
        "Badges": len(person["badges"]),
    }


def _dates(person: dict[str, Any]) -> tuple[str | None, str | None]:
    return as_typed(person["valid_from"]), as_typed(person["valid_until"], end_of_day=True)


def _eye(eye: dict[str, Any]) -> str:
    days = Counter(moment[:10] if moment else "before dates were kept" for moment in eye["templates"])
    return ", ".join(f"{counted(count, 'template')} from {day}" for day, count in days.items())


def _doors(person: dict[str, Any]) -> str:
    return (_by_group(person) or "all") if person["doors"] is None else ", ".join(person["doors"])


def _by_group(person: dict[str, Any]) -> str | None:
    """A member who has no limit of their own is not without limits."""
    return "by group" if person["groups"] else None


def _access(person: dict[str, Any]) -> str:
    refusal, doors = person["refusal"], person["access"]
    if refusal in (None, Reason.WRONG_DOOR) and all(each["refusal"] == Reason.LOCKDOWN for each in doors):
        return "not until the lockdown ends"
    if not refusal:
        return "yes"
    if refusal == Reason.WRONG_DOOR:  # as it should be at a station, so there is nothing to mend
        return "only at other doors, not at this box"
    advice = remedy(Reason(refusal), person["name"], at_station=person["disabled_at_station"])
    return f"no, {refusal}. {advice}"


def _state(person: dict[str, Any]) -> str:
    if person.get("damaged"):
        return "DAMAGED"
    if person["enabled"]:
        if _has_expired(person):
            return "enabled, but expired"
        return "card only" if person["card_only"] else "enabled" if person["templates"] else "not enrolled"
    return "disabled at this door" if person["disabled_here"] else "disabled"


def report_person(person: dict[str, Any], as_json: bool) -> None:
    valid_from, valid_until = _dates(person)
    lines = {
        "Name": person["name"],
        **({"Number": person["number"]} if person["number"] else {}),
        "State": _state(person),
        "Access now": _access(person),
        **{
            f"  at {each['door']}": f"{'yes' if each['admitted'] else 'no'}: {each['why']}"
            for each in person["access"]
        },
        **{each.title(): ", ".join(person[each]) for each in ("groups", "badges") if person[each]},
        "Valid from": valid_from,
        "Valid until": valid_until,
        "Schedule": person["schedule"] or _by_group(person) or "always",
        **({"Week": person["week"]} if person["week"] else {}),
        "Doors": _doors(person),
        "Account": person["account"],
        "Templates": person["templates"],
        **{f"Eye {eye['number']}": _eye(eye) for eye in person["eyes"]},
        **({"Matches": f"getting weak. {person['weak_matches']}"} if person["weak_matches"] else {}),
        "Consent": f"{person['consent']}, recorded by {person['consent_by']}"
        if person["consent"]
        else "none",
        "Last entry": f"{local_time(entry)}, at {person['last_entry_door']}"
        if (entry := person["last_entry"])
        else "none on record",
        "Id": person["id"],
    }
    report(person, as_json, fields(lines))
