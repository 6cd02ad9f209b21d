"""After a revocation or a site's lockdown: wait briefly for the doors, and name those that lack it."""

from retinagate.control.protocol import Caller
from retinagate.control.service import Service

WAIT = 3.0  # s
CAUSES = {
    "offline": "it is offline",
    "no_answer": "it has not answered",
    "never_heard": "it has never reported",
    "too_old": "it runs a version that ignores a site's lockdown",
}


def await_doors(service: Service, caller: Caller, at_door: str | None) -> list[str] | None:
    """None unless this is a station. `at_door` is a command that has the same effect at one door."""
    site = service.site.status()
    if not site or site["role"] != "station":
        return None
    unconfirmed = service.site.await_confirmation(WAIT if site["connected"] else 0)
    if site["state"] == "adopting":
        caller.say(
            "This station was restored: the other doors learn of this only once it has resumed. "
            "See `site status`."
        )
    elif not site["connected"]:
        caller.say("The other doors learn of this only once the daemon runs and reaches the broker.")
    for door, cause in unconfirmed.items():
        heard = site["connected"] or cause != "offline"
        caller.say(f"{door} has not confirmed this{f': {CAUSES[cause]}' if heard else ''}.")
    if unconfirmed:
        urgent = f" If it is urgent, run `{at_door}` there." if at_door else ""
        caller.say(f"Such a door goes on as before for now.{urgent}")
    return list(unconfirmed)
