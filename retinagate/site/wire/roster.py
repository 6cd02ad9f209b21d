"""The station's signed list: the doors, the site key sealed to each, and everyone's id and version.

It alone says who belongs. A record counts only if the list names its very version.
"""

import json
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from retinagate.site.wire.position import Position, knows
from retinagate.site.wire.signing import Authority, Identity
from retinagate.storage.sealing import Sealer, encode, pack, unpack

Standing = tuple[int, bool]  # version, enabled

_LINE = struct.Struct(">16sQ?")


@dataclass(frozen=True)
class Roster:
    signed: bytes
    position: Position
    key_number: int
    doors: Mapping[str, int]  # the number of each door's invitation
    _sealed_keys: Mapping[str, str]
    _sealed_people: bytes

    @classmethod
    def issue(
        cls,
        authority: Authority,
        position: Position,
        key_number: int,
        doors: Mapping[str, int],
        people: Mapping[str, Standing],
    ) -> Self:
        site_key = authority.site_key(key_number)
        sealed_keys = {
            door: Sealer(authority.door_key(door, invitation)).seal(site_key, "site key").hex()
            for door, invitation in doors.items()
        }
        lines = b"".join(_LINE.pack(bytes.fromhex(person), *standing) for person, standing in people.items())
        head = encode([position, key_number, doors, sealed_keys])
        sealed_people = Sealer(site_key).seal(lines, "list")
        signed = authority.sign("list", pack([head, sealed_people]))
        return cls(signed, position, key_number, doors, sealed_keys, sealed_people)

    @classmethod
    def read(cls, identity: Identity, signed: bytes) -> Self:
        head, sealed_people = unpack(identity.verify("list", signed))
        position, key_number, doors, sealed_keys = json.loads(head)
        return cls(signed, tuple(position), key_number, doors, sealed_keys, sealed_people)

    def expels(self, device_id: str, invitation: int) -> bool:
        return knows(self.position, invitation) and self.doors.get(device_id) != invitation

    def site_key(self, device_id: str, door_key: bytes) -> bytes:
        return Sealer(door_key).open(bytes.fromhex(self._sealed_keys.get(device_id, "")), "site key")

    def people(self, site_key: bytes) -> dict[str, Standing]:
        lines = _LINE.iter_unpack(Sealer(site_key).open(self._sealed_people, "list"))
        return {person.hex(): (version, enabled) for person, version, enabled in lines}
