"""`site`: many doors, one enrolment."""

from pathlib import Path
from typing import Annotated, Any

import typer

from retinagate.cli.connection import ask
from retinagate.cli.options import Json, OnOrOff, PassphraseFile, Switch, Yes, confirm, read_passphrase
from retinagate.cli.output import fields, report, table
from retinagate.errors import RetinagateError
from retinagate.storage.files import open_for_reading, private_file

app = typer.Typer(name="site", help="Enrol once for many doors.", no_args_is_help=True)

DeviceId = Annotated[str, typer.Argument(help="The door's device_id.")]

_STATES = {
    "joining": "joining: admits nobody until the station has answered",
    "behind": "behind: lacks records, or cannot tell that it has the newest list",
    "stuck": "stuck: admits nobody, since it could not take the newest list",
    "cut_off": "cut off: admits nobody until it reads the list from the broker",
    "expelled": "expelled: admits nobody; join again with a new invitation, or run `site leave`",
    "renamed": "renamed: admits nobody; put device_id back to {joined_as}, or join with a new invitation",
    "adopting": "restored: admits nobody and changes nothing until the doors answer, or `site resume`",
}
_CAUSES = {
    "changed_twice": "changed on both sides, so a limit may be missing",
    "returned": "known to a late door alone",
    "name": "name held twice",
    "number": "number held twice",
    "badge": "badge held twice",
    "account": "account held twice",
    "eye": "eye held twice",
}


@app.command()
def create(as_json: Json = False) -> None:
    """Make this box the enrolment station of a new site."""
    text = "This box is now the site's station. Bring each door in with `site invite DEVICE_ID FILE`."
    report(ask("site.create"), as_json, text)


@app.command()
def invite(
    device_id: DeviceId, file: Path, passphrase_file: PassphraseFile = None, as_json: Json = False
) -> None:
    """At the station: write an invitation for one door."""
    with private_file(file, owner_of=file.parent) as output:
        passphrase = read_passphrase(passphrase_file, twice=True)
        ask("site.invite", files=[output], device_id=device_id, passphrase=passphrase)
    text = f"Wrote {file}. Take it to {device_id}, run `site join` on it there, and then delete it."
    report({"device_id": device_id, "file": str(file)}, as_json, text)


@app.command()
def join(file: Path, passphrase_file: PassphraseFile = None, yes: Yes = False, as_json: Json = False) -> None:
    """At a door: join the site that wrote this invitation."""
    with open_for_reading(file) as invitation:
        passphrase = read_passphrase(passphrase_file)
        result = ask("site.join", files=[invitation], passphrase=passphrase, erase=yes)
    if "would_erase" in result:
        confirm(
            f"A door admits only its site's people. Erase the {result['would_erase']} enrolled here?", yes
        )
        with open_for_reading(file) as invitation:
            result = ask("site.join", files=[invitation], passphrase=passphrase, erase=True)
    text = (
        f"Took the invitation of {result['station']}. The door admits nobody until it is let in, "
        "which needs both daemons to run. `site status` shows when it has."
    )
    report(result, as_json, text)


@app.command()
def expel(device_id: DeviceId, yes: Yes = False, as_json: Json = False) -> None:
    """At the station: shut a door out, and change the site key."""
    if device_id in ask("site.status").get("doors", ()):  # or else the call refuses, and says why
        confirm(f"Expel {device_id} from the site?", yes)
    ask("site.expel", device_id=device_id)
    text = f"Expelled {device_id} and changed the site key. Remove its account from the broker too."
    report({"expelled": device_id}, as_json, text)


@app.command()
def leave(yes: Yes = False, as_json: Json = False) -> None:
    """At a door: erase the site's people, and stand alone again."""
    if ask("site.status")["role"] == "door":
        confirm("Leave the site and erase all its people from this box?", yes)
    ask("site.leave")
    report({"role": None}, as_json, "Left the site. Run `site expel` for this door at the station.")


@app.command()
def resume(yes: Yes = False, as_json: Json = False) -> None:
    """At a restored station: go on without having heard from any door."""
    if ask("site.status").get("state") == "adopting":
        risk = "People revoked since the backup are admitted again until a door that knows returns."
        confirm(f"{risk} Go on?", yes)
    ask("site.resume")
    report({"state": "current"}, as_json, "The station admits people and accepts changes again.")


@app.command()
def lockdown(switch: OnOrOff, as_json: Json = False) -> None:
    """At the station: deny everyone at every door, or lift that. Exits with 4 unless every door confirms."""
    result = ask("site.lockdown", on=switch is Switch.ON)
    state = "The site is locked down" if result["lockdown"] else "The site's lockdown is off"
    late = ", ".join(result["unconfirmed"])
    lines = [
        f"{state}, but this is not confirmed by {late}." if late else f"{state}. Every door has confirmed."
    ]
    if not result["lockdown"] and result["own_lockdowns"]:
        lines.append(f"Still in a lockdown of their own: {', '.join(result['own_lockdowns'])}.")
    report(result, as_json, lines)
    raise typer.Exit(RetinagateError.exit_status if late else 0)


@app.command("set")
def set_cut_off(
    cut_off_days: Annotated[
        int, typer.Option(help="Days that a door goes on admitting without reading the list.")
    ],
    as_json: Json = False,
) -> None:
    """At the station: set how long a door that is cut off stays in service."""
    ask("site.set_cut_off", days=cut_off_days)
    text = f"A door goes out of service after {cut_off_days} days of running without reading the list."
    report({"cut_off_days": cut_off_days}, as_json, text)


@app.command()
def status(as_json: Json = False) -> None:
    """Show this box's part in the site, and which doors are behind."""
    result = ask("site.status")
    if result.get("conflicts"):
        result["in_conflict"] = ask("site.in_conflict")
    if result["role"] == "station":
        result["overview"] = ask("site.doors")[1:]
    report(result, as_json, _describe(result) if result["role"] else "This box is in no site.")


def _causes(causes: list[str]) -> str:
    return "; ".join(_CAUSES[cause] for cause in causes)


def _describe(site: dict[str, Any]) -> list[str]:
    problem = (site["problem"] or "").removeprefix("Broker ")
    lines = fields(
        {
            "Site": site["site"],
            "Role": site["role"],
            "Station": site["station"],
            "State": _STATES.get(site["state"], site["state"]).format_map(site),
            "People": f"{site['people']} ({site['missing']} to come)" if site["missing"] else site["people"],
            "Lockdown": "ON, in the whole site" if site["lockdown"] else "off",
            "Cut-off": f"after {site['cut_off_days']} days without the list",
            "Broker": problem or ("connected" if site["connected"] else "not connected"),
        }
    )
    doors = [
        (door, known["state"], "online" if known["online"] else "offline", known["missing"])
        for door, known in site.get("doors", {}).items()
    ]
    if doors:
        lines += ["", *table(("DOOR", "STATE", "LINK", "RECORDS TO FETCH"), doors)]
    concerns = [
        f"{door['device_id']}: {each['text']} To mend: {each['remedy']}"
        for door in site.get("overview", ())
        for each in door["concerns"]
        if each["code"] != "site_lockdown"
    ]
    lines += ["", *concerns] if concerns else []
    if people := site.get("in_conflict"):
        rows = [(each["name"], each["id"], each["consent"], _causes(each["causes"])) for each in people]
        lines += [
            "",
            "Disabled after a conflict. Check each with `users show ID`, then enable or remove them.",
        ]
        lines += table(("NAME", "ID", "ENROLLED", "CAUSE"), rows)
    return lines
