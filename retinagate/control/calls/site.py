"""Many doors, one enrolment."""

from typing import Any

from retinagate.access.clock import iso
from retinagate.config.values import check_device_id
from retinagate.control.protocol import Caller
from retinagate.control.service import Service, call
from retinagate.errors import UsageError
from retinagate.site import administration
from retinagate.site.member import NO_BROKER
from retinagate.site.station import conflicts
from retinagate.storage.files import writing_to
from retinagate.storage.passphrase import check_passphrase


@call()
def status(service: Service, caller: Caller) -> dict[str, Any]:
    return service.site.status() or {"role": None}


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
    _require_broker(service)
    invitation = administration.read_invitation(caller.files[0], passphrase, service.config.device_id)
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
    administration.expel(service.store, device_id, caller.actor)


@call()
def resume(service: Service, caller: Caller) -> None:
    administration.resume(service.store, caller.actor)


@call()
def set_cut_off(service: Service, caller: Caller, days: int) -> None:
    administration.set_cut_off(service.store, days, caller.actor)


def _require_broker(service: Service) -> None:
    if service.config.mqtt is None:
        raise UsageError(NO_BROKER)
