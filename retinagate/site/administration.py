"""The operator's steps: create, invite, join, expel, leave, resume, and the cut-off."""

import json
from dataclasses import asdict, replace
from typing import BinaryIO

from retinagate.access.audit import Event, Kind
from retinagate.errors import UsageError
from retinagate.site.replica import forget_roster, remove_everyone
from retinagate.site.state import (
    SPENT,
    UNVOUCHED,
    DoorRole,
    StationRole,
    load_role,
    load_rosters,
    require_station,
    save_role,
)
from retinagate.site.wire.position import knows
from retinagate.storage.errors import UnreadableFile
from retinagate.storage.holds import new_id
from retinagate.storage.keys import new_key
from retinagate.storage.passphrase import read_frames, write_frames
from retinagate.storage.sealing import encode
from retinagate.storage.store import Store

MAX_CUT_OFF_DAYS = 3650


def create(store: Store, actor: str | None = None) -> None:
    with store.transaction():
        if role := load_role(store):
            part = "the station" if isinstance(role, StationRole) else "a door"
            raise UsageError(f"this box is {part} of a site already")
        _note(store, StationRole(new_key().hex(), store.people.advance(), {}), "created", actor)


def invite(store: Store, station: str, device_id: str, actor: str | None = None) -> DoorRole:
    """Inviting a door again gives the same invitation."""
    if device_id == station:
        raise UsageError(f"{device_id} is the station itself; give each box its own device_id")
    with store.transaction():
        role = require_station(store)
        store.people.require_writer()
        if device_id not in role.doors:
            role = replace(role, doors={**role.doors, device_id: store.people.advance()})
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
    same_site = role is not None and role.public_key == invitation.public_key
    if invitation.name in SPENT.read(store) or (role and same_site and _is_outdated(store, role, invitation)):
        raise spent(invitation)
    return 0 if same_site else len(store.people)


def spent(invitation: DoorRole) -> UsageError:
    return UsageError(
        "this invitation ended when the door was expelled, so nothing was changed; "
        f"`site invite` at {invitation.station} writes one that holds"
    )


def _is_outdated(store: Store, role: DoorRole, invitation: DoorRole) -> bool:
    if invitation.invitation == role.invitation:
        return role.expelled
    if rosters := load_rosters(store, role.identity):
        return any(each.expels(invitation.device_id, invitation.invitation) for each in rosters)
    return invitation.device_id == role.device_id and knows((role.invitation,), invitation.invitation)


def join(store: Store, invitation: DoorRole, actor: str | None = None) -> None:
    with store.transaction():
        if erased_by_joining(store, invitation):
            remove_everyone(store, actor)
        if load_role(store) != invitation:  # or else its lists may hold what the station has forgotten
            forget_roster(store)
        UNVOUCHED.write(store, True)
        _note(store, invitation, "joined", actor, invitation.station)


def leave(store: Store, actor: str | None = None) -> DoorRole:
    """The site's people go too: no revocation would reach them here."""
    with store.transaction():
        if not isinstance(role := load_role(store), DoorRole):
            raise UsageError("this box is not a door of a site")
        remove_everyone(store, actor)
        forget_roster(store)
        store.set_site_lockdown(False, actor)
        _note(store, None, "left", actor)
    return role


def expel(store: Store, device_id: str, actor: str | None = None) -> None:
    with store.transaction():
        role = require_station(store)
        store.people.require_writer()
        if device_id not in role.doors:
            raise UsageError(f"the site has no door {device_id!r}; `site status` lists them")
        doors = {door: number for door, number in role.doors.items() if door != device_id}
        expelled = [*role.expelled, (device_id, role.doors[device_id])]
        role = replace(role, doors=doors, expelled=expelled, key_number=new_id())
        store.people.advance()
        _note(store, role, "expelled", actor, device_id)


def resume(store: Store, actor: str | None = None) -> None:
    with store.transaction():
        role = require_station(store)
        if not role.adopting:
            raise UsageError("this station is not waiting for its doors")
        store.people.advance()
        _note(store, replace(role, adopting=False), "resumed", actor)


def set_cut_off(store: Store, days: int, actor: str | None = None) -> None:
    if not 1 <= days <= MAX_CUT_OFF_DAYS:
        raise UsageError(f"the cut-off must be from 1 to {MAX_CUT_OFF_DAYS} days, not {days}")
    with store.transaction():
        role = require_station(store)
        store.people.require_writer()
        store.people.set_holds(store.people.holds().ending([role.cut_off[0]]))
        store.people.advance()
        _note(store, replace(role, cut_off=(new_id(), days)), "cut_off_set", actor, f"{days} days")


def _note(
    store: Store, role: StationRole | DoorRole | None, step: str, actor: str | None, detail: str | None = None
) -> None:
    save_role(store, role)
    store.record(Event(Kind.SITE, reason=step, actor=actor, detail=detail))
