"""The station's signed list: the doors, the site key sealed to each, the rules, everyone's id and version.

It alone says who belongs. A record counts only if the list names its very version.
"""

import base64
import json
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from retinagate.access.rules import Rules
from retinagate.site.wire.history import History, Standing
from retinagate.site.wire.position import Position, counted, covers, knows
from retinagate.site.wire.signing import Authority, Identity
from retinagate.storage.holds import Holds, id_of, new_id
from retinagate.storage.sealing import Sealer, encode, pack, unpack

DEFAULT_CUT_OFF = (id_of("cut-off"), 7)

_LINE = struct.Struct(">16sQ?")
_ID = struct.Struct(">Q")
# The first release looks up only its own name among the sealed keys, and no device_id has a slash.
_HOLDS, _TERMS, _RULES = "/holds", "/terms", "/rules"


@dataclass(frozen=True)
class Terms:
    """What a list says apart from its people. A door that has no key reads this too."""

    key_number: int
    doors: Mapping[str, int]  # the number of each door's invitation
    expelled: Sequence[tuple[str, int]] = ()  # device id and invitation
    cut_off: tuple[int, int] = DEFAULT_CUT_OFF  # the setting's id; days that a door serves without the list

    def ids(self) -> set[int]:
        invited = {id_of("invited", *each) for each in (*self.doors.items(), *self.expelled)}
        return {self.cut_off[0], *invited, *(id_of("expelled", *each) for each in self.expelled)}

    def expels(self, device_id: str, invitation: int, position: Position) -> bool:
        dropped = knows(counted(position), invitation) and self.doors.get(device_id) != invitation
        return dropped or (device_id, invitation) in self.expelled


@dataclass(frozen=True)
class Contents:
    """A list, opened."""

    terms: Terms
    history: History
    has_ids: bool = True  # False for a list from the first release

    @cached_property
    def ids(self) -> set[int]:
        return self.terms.ids() | self.history.ids() if self.has_ids else set()

    @cached_property
    def fingerprint(self) -> int:
        return sum(self.ids) % 2**64

    def covers(self, other: "Contents") -> bool:
        """Whether it has seen every change of the other, and so may take its place."""
        ours, theirs = self.history, other.history
        if ours.position == theirs.position and ours.people != theirs.people:
            return False
        return covers(ours.position, theirs.position) and self.ids >= other.ids


@dataclass(frozen=True)
class Roster:
    signed: bytes
    position: Position
    terms: Terms
    _sealed_keys: Mapping[str, str]
    _sealed_people: bytes

    @classmethod
    def issue(cls, authority: Authority, contents: Contents) -> Self:
        terms, history = contents.terms, contents.history
        site_key = authority.site_key(terms.key_number)
        sealed_keys = {
            door: Sealer(authority.door_key(door, invitation)).seal(site_key, "site key").hex()
            for door, invitation in terms.doors.items()
        }
        holds = pack(
            [encode(Holds(history.holds.live).to_json()), b"".join(map(_ID.pack, history.holds.ended))]
        )
        sealed_keys[_HOLDS] = base64.b64encode(Sealer(site_key).seal(holds, "holds")).decode()
        sealed_keys[_TERMS] = encode([terms.expelled, terms.cut_off]).decode()
        if history.rules.by_id:
            rules = Sealer(site_key).seal(encode(history.rules.to_json()), "rules")
            sealed_keys[_RULES] = base64.b64encode(rules).decode()
        lines = b"".join(
            _LINE.pack(bytes.fromhex(each), *standing) for each, standing in history.people.items()
        )
        head = encode([history.position, terms.key_number, terms.doors, sealed_keys])
        sealed_people = Sealer(site_key).seal(lines, "list")
        signed = authority.sign("list", pack([head, sealed_people]))
        return cls(signed, history.position, terms, sealed_keys, sealed_people)

    @classmethod
    def read(cls, identity: Identity, signed: bytes) -> Self:
        head, sealed_people = unpack(identity.verify("list", signed))
        position, key_number, doors, sealed_keys = json.loads(head)
        expelled, cut_off = json.loads(sealed_keys.get(_TERMS, "null")) or ([], DEFAULT_CUT_OFF)
        terms = Terms(key_number, doors, [tuple(each) for each in expelled], (cut_off[0], cut_off[1]))
        return cls(signed, tuple(position), terms, sealed_keys, sealed_people)

    def expels(self, device_id: str, invitation: int) -> bool:
        return self.terms.expels(device_id, invitation, self.position)

    def site_key(self, device_id: str, door_key: bytes) -> bytes:
        return Sealer(door_key).open(bytes.fromhex(self._sealed_keys.get(device_id, "")), "site key")

    def people(self, site_key: bytes) -> dict[str, Standing]:
        lines = _LINE.iter_unpack(Sealer(site_key).open(self._sealed_people, "list"))
        return {person.hex(): (version, enabled) for person, version, enabled in lines}

    def open(self, site_key: bytes) -> Contents:
        people = self.people(site_key)
        if sealed := self._sealed_keys.get(_HOLDS):
            live, ended = unpack(Sealer(site_key).open(base64.b64decode(sealed), "holds"))
            holds = Holds.from_json(
                json.loads(live) | {"ended": [each for (each,) in _ID.iter_unpack(ended)]}
            )
        else:
            holds = Holds().adding({each: new_id() for each, (_, enabled) in people.items() if not enabled})
        history = History(people, holds, self.position, rules=self._rules(site_key))
        return Contents(self.terms, history, has_ids=bool(sealed))

    def _rules(self, site_key: bytes) -> Rules:
        if sealed := self._sealed_keys.get(_RULES):
            return Rules.from_json(json.loads(Sealer(site_key).open(base64.b64decode(sealed), "rules")))
        return Rules()
