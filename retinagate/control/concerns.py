"""What needs attention at a box: each concern's code, its words and its remedy."""

from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import Any, Self

from retinagate.access.concern import Concern

SITE_TROUBLE = {
    "joining": "The door admits nobody until it has heard from its station.",
    "expelled": "The door was expelled from its site, and admits nobody.",
    "renamed": "The door joined its site under another device_id, and admits nobody. See `site status`.",
    "stuck": "The door could not take the site's newest list, and admits nobody. See `site status`.",
    "cut_off": "The door has run too long without the site's list, and admits nobody. Check the broker.",
    "adopting": "The restored station admits nobody until it has its doors' newest list. See `site status`.",
}
UNREAD_LIST = 1800  # s without reading the site's list, after which a door warns
CUT_OFF_SOON = "The door has not read the site's list for over 30 minutes, so it may miss a revocation."
CONFLICTS = "People disabled after a conflict in the site: {}. `site status` names them."
LACK_REVOCATION = "Doors that have not confirmed a revocation, a change of limits or a lockdown: {}."
HISTORY_FLAWS = "Doors whose audit trail has a gap or was rewritten: {}. See `site status`."
HISTORY_PAUSED = "The doors' audit records are not collected while this disk is so full."


class Problem(StrEnum):
    """Each kind of problem is its code, and cannot be declared without its remedy."""

    remedy: str
    hint: str  # ends its sentence in the status's `problems`, which have no remedy beside them

    def __new__(cls, code: str, remedy: str, hint: str = "") -> Self:
        problem = str.__new__(cls, code)
        problem._value_, problem.remedy, problem.hint = code, remedy, hint
        return problem

    CAMERA = "camera", "Check the camera's cable, and run `doctor`."
    PANEL = "panel", "Check the cable to the panel and its key, and run `doctor`."
    CARD_READER = "card_reader", "Check the cable to the card reader and its key, and run `doctor`."
    NO_BADGE = "no_badge", "Give each a badge with `users set NAME --badge`."
    DAMAGED_RULES = "damaged_rules", "Restore a backup with --replace.", "Restore a backup."
    STORE = "store", "Free some disk space, or make the disk writable again.", "Check the disk."
    DOOR_ALARM = "door_alarm", "Go and look at the door."
    DAMAGED_RECORDS = (
        "damaged_records",
        "Restore a backup with --replace, or remove these people and enrol them again.",
    )
    LENS = "lens", "Clean the lens.", "Clean it."
    DISK = "disk", "Free some disk space."
    CLOCK = "clock", "Let the box synchronise its clock, or fit a battery-backed one."
    BROKER = "broker", "Check the broker and the network, and run `doctor`."
    NO_BACKUP = "no_backup", "Run `retinagate backup`, and enable its timer.", "Run `retinagate backup`."
    SITE_LINK = "site_link", "Check the broker and its ACL, and run `doctor`."
    OUT_OF_SERVICE = "out_of_service", "Do as `site status` says."
    UNREAD_LIST = "unread_list", "Check the broker and its ACL, and run the station's daemon."
    CONFLICTS = "conflicts", "Check each person that `site status` names, then enable or remove them."
    LACKS_REVOCATION = (
        "lacks_revocation",
        "Bring those doors on line, or upgrade them. Expel one that is gone for good.",
    )
    HISTORY_FLAW = "history_flaw", "Read `log --door all --kind damage`, and run `log verify` at those doors."
    HISTORY_PAUSED = "history_paused", "Free some disk space, or lower the limits under [retention]."


def problems(found: Mapping[Problem, object]) -> list[Concern]:
    """`found` has a sentence for each problem that applies, and something false for the others."""
    concerns: dict[str, Concern] = {}
    for problem, text in found.items():
        if text:  # both links to the broker may have the same problem
            concerns.setdefault(str(text), Concern(problem.value, str(text), problem.remedy))
    return list(concerns.values())


def in_one_line(problem: Concern) -> str:
    hint = next(each.hint for each in Problem if each == problem.code)
    return f"{problem.text} {hint}".strip()


def of_site(site: Mapping[str, Any]) -> dict[Problem, object]:
    lacking, flaws = site.get("lack_revocation"), site.get("history_flaws")
    unread = site["state"] == "behind" and site.get("unread_seconds", 0) > UNREAD_LIST
    return {
        Problem.SITE_LINK: site["problem"],
        Problem.OUT_OF_SERVICE: SITE_TROUBLE.get(site["state"]),
        Problem.UNREAD_LIST: unread and CUT_OFF_SOON,
        Problem.CONFLICTS: site["conflicts"] and CONFLICTS.format(site["conflicts"]),
        Problem.LACKS_REVOCATION: lacking and LACK_REVOCATION.format(", ".join(lacking)),
        Problem.HISTORY_FLAW: flaws and HISTORY_FLAWS.format(", ".join(flaws)),
        Problem.HISTORY_PAUSED: site.get("history_paused") and HISTORY_PAUSED,
    }


def standstills(status: Mapping[str, Any], own_lockdown: bool) -> Iterator[Concern]:
    """Why the door admits nobody although nothing is broken. These are not among the status's `problems`."""
    if status["state"] != "running":
        yield Concern("not_running", f"The daemon is {status['state']}.", "Run `systemctl start retinagate`.")
    elif (camera := status["camera"]["state"]) in ("starting", "ended"):
        yield Concern("no_frames", f"The camera gives no frames ({camera}).", "If that lasts, run `doctor`.")
    if own_lockdown:
        yield Concern("lockdown", "The door is locked down.", "Run `door lockdown off` on that box.")
    if status["site"] and status["site"]["lockdown"]:
        yield Concern("site_lockdown", "The site is locked down.", "Run `site lockdown off` at the station.")
    if status["wait_seconds"]:
        yield Concern("lockout", "Everyone must wait after failed attempts.", "It ends by itself.")
