"""Many doors, one enrolment."""

from typing import Any

from retinagate.access.clock import iso
from retinagate.config.schema import MqttConfig
from retinagate.config.values import check_device_id
from retinagate.control.calls.health import current_status
from retinagate.control.confirming import await_doors
from retinagate.control.protocol import Caller
from retinagate.control.service import Service, call
from retinagate.errors import UsageError
from retinagate.site import administration
from retinagate.site.member import NO_BROKER
from retinagate.site.station import conflicts
from retinagate.site.station.collector import note_cut_short
from retinagate.site.station.lockdown import set_site_lockdown
from retinagate.storage.files import writing_to
from retinagate.storage.passphrase import check_passphrase


@call()
def status(service: Service, caller: Caller) -> dict[str, Any]:
    return service.site.status() or {"role": None}


@call()
def doors(service: Service, caller: Caller) -> list[dict[str, Any]]:
    """This box and, at a station, every other door, each with its concerns. It needs no site."""
    own = current_status(service)
    site = own["site"] or {}
    this_box = {
        "device_id": own["device_id"],
        "role": site.get("role"),
        "state": site.get("state"),
        "online": own["state"] == "running",
        "missing": site.get("missing", 0),
        "lockdown": own["lockdown"],
        "door": own["door"],
        "camera": own["camera"]["state"],
        "records": service.store.audit.chain.head - service.store.audit.chain.anchor,
        "uncollected": 0,
        "concerns": own["concerns"],
    }
    return [this_box, *service.site.doors()]


@call()
def lockdown(service: Service, caller: Caller, on: bool) -> dict[str, Any]:
    """`own_lockdowns` are the doors that are known to be in a lockdown of their own."""
    set_site_lockdown(service.store, on, caller.actor)
    unconfirmed = await_doors(service, caller, "door lockdown on" if on else None)
    own = [each["device_id"] for each in doors(service, caller) if "lockdown" in _codes(each)]
    return {"lockdown": on, "unconfirmed": unconfirmed, "own_lockdowns": own}


@call()
def in_conflict(service: Service, caller: Caller) -> list[dict[str, Any]]:
    """Apart from the status, which goes to the broker and so names nobody."""
    held, people = conflicts.held(service.store), service.store.people.all()
    return [
        {
            "name": each.name,
            "id": each.id,
            "consent": each.consent and iso(each.consent),
            "causes": held[each.id],
        }
        for each in people
        if each.id in held
    ]


@call()
def create(service: Service, caller: Caller) -> dict[str, Any]:
    _require_broker(service)
    administration.create(service.store, caller.actor)
    return status(service, caller)


@call()
def invite(service: Service, caller: Caller, device_id: str, passphrase: str) -> None:
    try:
        check_device_id(device_id)
    except ValueError as error:
        raise UsageError(f"A device id {error}.") from None
    check_passphrase(passphrase)
    invitation = administration.invite(service.store, service.config.device_id, device_id, caller.actor)
    with writing_to(caller.files[0], "invitation") as file:
        administration.write_invitation(file, passphrase, invitation)


@call()
def join(service: Service, caller: Caller, passphrase: str, erase: bool = False) -> dict[str, Any]:
    """Without `erase`, a box that has people of its own only says how many it would lose."""
    from retinagate.site.follower.follower import is_expelled  # a box on its own loads none of this

    mqtt = _require_broker(service)
    invitation = administration.read_invitation(caller.files[0], passphrase, service.config.device_id)
    if is_expelled(invitation, mqtt):
        raise administration.spent(invitation)
    if (people := administration.erased_by_joining(service.store, invitation)) and not erase:
        return {"would_erase": people}
    with service.site.paused():
        administration.join(service.store, invitation, caller.actor)
    return status(service, caller)


@call()
def leave(service: Service, caller: Caller) -> None:
    from retinagate.site.follower.follower import announce_leaving  # a box on its own loads none of this

    with service.site.paused():
        role = administration.leave(service.store, caller.actor)
    mqtt, renamed = service.config.mqtt, role.device_id != service.config.device_id
    if not role.expelled and (mqtt is None or renamed or not announce_leaving(role, mqtt)):
        caller.say(
            f"The station could not be told, and shows {role.device_id} as before until it is expelled."
        )


@call()
def expel(service: Service, caller: Caller, device_id: str) -> None:
    with service.store.transaction():
        cause = service.site.incomplete(device_id).get(device_id)
        administration.expel(service.store, device_id, caller.actor)
        if cause:
            note_cut_short(service.store, device_id)
    if cause:
        caller.say(f"{device_id} may hold audit records that will now never be collected: {cause}.")


@call()
def resume(service: Service, caller: Caller) -> None:
    administration.resume(service.store, caller.actor)


@call()
def set_cut_off(service: Service, caller: Caller, days: int) -> None:
    administration.set_cut_off(service.store, days, caller.actor)


def _codes(door: dict[str, Any]) -> set[str]:
    return {each["code"] for each in door["concerns"]}


def _require_broker(service: Service) -> MqttConfig:
    if service.config.mqtt is None:
        raise UsageError(NO_BROKER)
    return service.config.mqtt
