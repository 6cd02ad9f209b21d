"""The operator's steps: create, invite, join, expel, leave, and what a restore means for a site."""

import json
from dataclasses import asdict, replace
from typing import BinaryIO

from retinagate.access.audit import Event, Kind
from retinagate.errors import UsageError
from retinagate.site.replica import forget_roster, load_roster, remove_everyone, set_standing
from retinagate.site.revocations import Revocations
from retinagate.site.state import (
    DoorRole,
    StationRole,
    begin_era,
    load_role,
    next_version,
    require_station,
    save_role,
)
from retinagate.site.wire.position import knows
from retinagate.storage.errors import DamagedRecord, UnreadableFile
from retinagate.storage.keys import new_key
from retinagate.storage.passphrase import read_frames, write_frames
from retinagate.storage.sealing import encode
from retinagate.storage.store import Store


def create(store: Store, actor: str | None = None) -> None:
    with store.transaction():
        if role := load_role(store):
            part = "the station" if isinstance(role, StationRole) else "a door"
            raise UsageError(f"this box is {part} of a site already")
        _note(store, StationRole(new_key().hex(), next_version(store), {}), "created", actor)


def invite(store: Store, station: str, device_id: str, actor: str | None = None) -> DoorRole:
    """Inviting a door again gives the same invitation."""
    if device_id == station:
        raise UsageError(f"{device_id} is the station itself; give each box its own device_id")
    with store.transaction():
        role = require_station(store)
        store.people.require_writer()
        if device_id not in role.doors:
            role = replace(role, doors={**role.doors, device_id: next_version(store)})
        _note(store, role, "invited", actor, device_id)
    number, identity = role.doors[device_id], role.identity
    door_key = role.authority.door_key(device_id, number)
    return DoorRole(
        station, device_id, number, identity.public_key.hex(), identity.label_key.hex(), door_key.hex()
    )


def write_invitation(file: BinaryIO, passphrase: str, invitation: DoorRole) -> None:
    write_frames(file, "invitation", passphrase, [encode(asdict(invitation))])


def read_invitation(file: BinaryIO, passphrase: str, device_id: str) -> DoorRole:
    try:
        (frame,) = read_frames(file, "invitation", passphrase)
        invitation = DoorRole(**json.loads(frame))
    except (ValueError, TypeError):
        raise UnreadableFile("the invitation is damaged") from None
    if invitation.device_id != device_id:
        raise UsageError(f"the invitation is for {invitation.device_id!r}, and this box is {device_id!r}")
    return invitation


def erased_by_joining(store: Store, invitation: DoorRole) -> int:
    """How many people the box holds who are not this site's."""
    role = load_role(store)
    if isinstance(role, StationRole):
        raise UsageError("this box is the station of a site, and cannot join one")
    if role is None or role.public_key != invitation.public_key:
        return len(store.people)
    if _is_outdated(store, role, invitation):
        raise UsageError(
            "this invitation ended when the door was expelled, so nothing was changed; "
            f"`site invite` at {invitation.station} writes one that holds"
        )
    return 0


def _is_outdated(store: Store, role: DoorRole, invitation: DoorRole) -> bool:
    if invitation.invitation == role.invitation:
        return role.expelled
    if roster := load_roster(store, role.identity):
        return roster.expels(invitation.device_id, invitation.invitation)
    return invitation.device_id == role.device_id and knows((role.invitation,), invitation.invitation)


def join(store: Store, invitation: DoorRole, actor: str | None = None) -> None:
    with store.transaction():
        if erased_by_joining(store, invitation):
            remove_everyone(store, actor)
        forget_roster(store)
        _note(store, invitation, "joined", actor, invitation.station)


def leave(store: Store, actor: str | None = None) -> DoorRole:
    """The site's people go too: no revocation would reach them here."""
    with store.transaction():
        if not isinstance(role := load_role(store), DoorRole):
            raise UsageError("this box is not a door of a site")
        remove_everyone(store, actor)
        forget_roster(store)
        _note(store, None, "left", actor)
    return role


def expel(store: Store, device_id: str, actor: str | None = None) -> None:
    with store.transaction():
        role = require_station(store)
        store.people.require_writer()
        if device_id not in role.doors:
            raise UsageError(f"the site has no door {device_id!r}; `site status` lists them")
        doors = {door: number for door, number in role.doors.items() if door != device_id}
        role = replace(role, doors=doors, key_number=next_version(store))
        _note(store, role, "expelled", actor, device_id)


def resume(store: Store, actor: str | None = None) -> None:
    with store.transaction():
        role = require_station(store)
        if not role.adopting:
            raise UsageError("this station is not waiting for its doors")
        next_version(store)
        _note(store, replace(role, adopting=False), "resumed", actor)
        _spread_revocations(store, actor)


def _spread_revocations(store: Store, actor: str | None) -> None:
    """Whoever was disabled while the station could not change the list is now disabled at every door."""
    for person_id, entry in store.people.entries().items():
        if entry.disabled_here:
            try:
                store.people.set_enabled(person_id, False, actor)
            except DamagedRecord:
                set_standing(store, person_id, (entry.version, False))


def after_restore(store: Store, replaced: Revocations | None = None) -> None:
    """The site may have moved on since the backup, so neither a station nor a door may trust itself."""
    role = load_role(store)
    if isinstance(role, StationRole):
        save_role(store, replace(role, history=role.position(store), adopting=True))
        begin_era(store)
    elif role:
        forget_roster(store)
    if role and replaced:
        replaced.hand_on(store, role)


def _note(
    store: Store, role: StationRole | DoorRole | None, step: str, actor: str | None, box: str | None = None
) -> None:
    save_role(store, role)
    store.record(Event(Kind.SITE, reason=step, actor=actor, detail=box))
