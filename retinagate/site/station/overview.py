"""Each door as the station sees it, with what needs attention there and the remedy."""

from dataclasses import asdict
from typing import Any

from retinagate.access.concern import Concern
from retinagate.site.state import StationRole
from retinagate.site.station.collector import GAP, REWRITTEN, recent_flaws
from retinagate.site.station.progress import Progress
from retinagate.storage.store import Store

CHECK_LINK = "Check the door's power, its network and its daemon."
AT_THE_DOOR = "If it cannot wait, run `users disable` or `door lockdown on` at that door."
STATES = {
    "invited": Concern(
        "invited", "The door has never reported.", "Run `site join` there with its invitation."
    ),
    "left": Concern("left", "The door has left the site.", "Run `site expel` for it."),
}
OFFLINE = Concern("offline", "The station does not hear the door.", CHECK_LINK)
UNHEARD = Concern(
    "offline",
    "The station is not connected to the broker, so it knows nothing new of the door.",
    "Run `doctor` at the station.",
)
UNCONFIRMED = Concern("lacks_revocation", "The door has not confirmed the last revocation.", AT_THE_DOOR)
TOO_OLD = Concern("too_old", "The door sends no history, and ignores a site's lockdown.", "Upgrade it.")
FLAWS = {
    GAP: Concern(
        GAP,
        "Some of the door's audit records were gone before they could be collected.",
        "Run `log verify` there. If its trail is intact, its retention limits ran out while it was away.",
    ),
    REWRITTEN: Concern(
        REWRITTEN,
        "The door's audit trail no longer continues the one that was collected.",
        "Unless the door was restored or replaced, find out who changed its store.",
    ),
}


def describe_doors(
    store: Store, role: StationRole, progress: Progress, *, connected: bool
) -> list[dict[str, Any]]:
    """`connected`: the station itself reaches the broker."""
    unconfirmed, flaws, records = progress.unconfirmed(role), recent_flaws(store), store.collected.counts()
    described = []
    for door, known in progress.doors(role).items():
        report = progress.report_of(role.doors[door])
        health = report.health if report and known["online"] else None  # or else it is out of date
        concerns = [
            STATES.get(known["state"], None if known["online"] else OFFLINE if connected else UNHEARD),
            UNCONFIRMED if unconfirmed.get(door) in ("offline", "no_answer") else None,
            TOO_OLD if report and report.trail is None and not report.left else None,
            FLAWS.get(flaws.get(door, "")),
            *(health.concerns if health else ()),
        ]
        described.append(
            {
                "device_id": door,
                "role": "door",
                **known,
                **{name: health and getattr(health, name) for name in ("lockdown", "door", "camera")},
                "records": records.get(door, 0),
                "uncollected": progress.uncollected(door, role.doors[door]),
                "concerns": [asdict(each) for each in concerns if each],
            }
        )
    return described


def incomplete(doors: list[dict[str, Any]]) -> dict[str, str]:
    """Of the described doors, those that may have audit records which the station lacks, and why."""
    causes = {}
    for door in doors:
        if door["state"] == "invited":
            continue
        if door["state"] == "left":
            causes[door["device_id"]] = "it has left the site, and sends nothing more"
        elif not door["online"]:
            causes[door["device_id"]] = "the station does not hear it just now"
        elif door["uncollected"] is None:
            causes[door["device_id"]] = "it has not said how many records it has; it may need an upgrade"
        elif door["uncollected"]:
            causes[door["device_id"]] = f"records still to collect: {door['uncollected']:,}"
    return causes
