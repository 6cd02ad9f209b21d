"""`groups`: a schedule and doors for many people at once."""

from typing import Any

import typer

from retinagate.cli import options
from retinagate.cli.connection import ask
from retinagate.cli.options import Json
from retinagate.cli.output import fields, report, table

app = typer.Typer(
    name="groups", help="Set a schedule and doors for many people at once.", no_args_is_help=True
)

CONFLICT = (
    "A group that is listed twice admits only where and when both lines do. Settle it with `groups set`."
)


@app.command("set")
def set_limits(
    name: str, schedule: options.Schedule = None, doors: options.Doors = None, as_json: Json = False
) -> None:
    """Make a group, or change it for all its members."""
    group = ask("groups.set_limits", name=name, schedule=schedule, doors=doors)
    lines = {
        "New group" if group["new"] else "Group": group["name"],
        "Schedule": group["schedule"] or "always",
        **({"Week": group["week"]} if group["week"] else {}),
        "Doors": _doors(group),
        "Members": group["members"],
    }
    report(group, as_json, fields(lines))


@app.command("list")
def list_groups(as_json: Json = False) -> None:
    """List the groups."""
    groups = ask("groups.every")
    rows = [(each["name"], each["members"], each["schedule"] or "always", _doors(each)) for each in groups]
    lines = table(("Name", "Members", "Schedule", "Doors"), rows)
    lines += [CONFLICT] * any(each["conflict"] for each in groups)
    report(groups, as_json, lines if groups else "There are no groups. Make one with `groups set`.")


@app.command()
def remove(name: str, as_json: Json = False) -> None:
    """Remove a group that has no members."""
    report(ask("groups.remove", name=name), as_json, f"Removed the group {name}.")


def _doors(group: dict[str, Any]) -> str:
    return "all" if group["doors"] is None else ", ".join(group["doors"])
