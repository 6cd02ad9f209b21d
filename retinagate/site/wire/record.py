"""One person as the broker carries them: signed by the station, then sealed under the site key."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace

from retinagate.access.person import Capture, Person
from retinagate.site.wire.signing import FORMAT, SIGNATURE_BYTES, Authority, Identity, Rejected
from retinagate.storage.sealing import Sealer, encode, pack, unpack

_HEAD = len(FORMAT) + 8  # bytes: the format, and the number of the site key


def sign_record(authority: Authority, person: Person, captures: Sequence[Capture]) -> bytes:
    return authority.sign("record", _content(person, captures))


def record_as_signed(person: Person, captures: Sequence[Capture]) -> bytes:
    """A door keeps the signature, so that it can prove a record to a station that has lost it."""
    return bytes.fromhex(person.signature) + _content(person, captures)


def seal_record(signed: bytes, key_number: int, site_key: bytes) -> bytes:
    return FORMAT + key_number.to_bytes(8) + Sealer(site_key).seal(signed, "record")


def open_record(
    payload: bytes, identity: Identity, site_key: Callable[[int], bytes]
) -> tuple[Person, list[Capture]]:
    if not payload.startswith(FORMAT):
        raise Rejected("this is no record of a known format")
    key = site_key(int.from_bytes(payload[len(FORMAT) : _HEAD]))
    signed = Sealer(key).open(payload[_HEAD:], "record")
    fields, *captures = unpack(identity.verify("record", signed))
    signature = signed[: len(FORMAT) + SIGNATURE_BYTES].hex()
    person = replace(Person.from_json(json.loads(fields)), signature=signature)
    return person, [Capture(*unpack(capture)) for capture in captures]


def _content(person: Person, captures: Sequence[Capture]) -> bytes:
    # Whether a person is enabled is the list's to say, so that a revocation needs no second message.
    shared = replace(person, enabled=False, disabled_here=False, awaiting_update=False, signature="")
    return pack([encode(shared.to_json()), *(pack([c.template, c.codes, c.picture]) for c in captures)])
