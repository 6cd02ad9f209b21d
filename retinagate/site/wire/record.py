"""One person as the broker carries them: signed by the station, then sealed under the site key."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from retinagate.access.person import Capture
from retinagate.site.wire.signing import FORMAT, SIGNATURE_BYTES, Authority, Identity, Rejected
from retinagate.storage.records import PersonRecord
from retinagate.storage.sealing import Sealer, encode, pack, unpack

_HEAD = len(FORMAT) + 8  # bytes: the format, and the number of the site key
# By the person's format. To the first release a record of format 2 is a forgery, so it keeps that person out.
_PURPOSES = {1: "record", 2: "record 2"}


def sign_record(authority: Authority, record: PersonRecord, captures: Sequence[Capture]) -> bytes:
    return authority.sign(_PURPOSES[record.person.format], _content(record, captures))


def record_as_signed(record: PersonRecord, captures: Sequence[Capture]) -> bytes:
    """A door keeps the signature, so that it can prove a record to a station that has lost it."""
    return bytes.fromhex(record.signature) + _content(record, captures)


def seal_record(signed: bytes, key_number: int, site_key: bytes) -> bytes:
    return FORMAT + key_number.to_bytes(8) + Sealer(site_key).seal(signed, "record")


def open_record(
    payload: bytes, identity: Identity, site_key: Callable[[int], bytes]
) -> tuple[PersonRecord, list[Capture]]:
    if not payload.startswith(FORMAT):
        raise Rejected("this is no record of a known format")
    key = site_key(int.from_bytes(payload[len(FORMAT) : _HEAD]))
    signed = Sealer(key).open(payload[_HEAD:], "record")
    fields, *captures = unpack(_verified(identity, signed))
    signature = signed[: len(FORMAT) + SIGNATURE_BYTES].hex()
    return replace(PersonRecord.parse(fields), signature=signature), [
        Capture(*unpack(capture)) for capture in captures
    ]


def _verified(identity: Identity, signed: bytes) -> bytes:
    for purpose in _PURPOSES.values():
        with suppress(Rejected):
            return identity.verify(purpose, signed)
    raise Rejected("the station did not sign this record")


def _content(record: PersonRecord, captures: Sequence[Capture]) -> bytes:
    # Whether a person is enabled is the list's to say, so that a revocation needs no second message.
    shared = PersonRecord(replace(record.person, enabled=False), record.version)
    return pack([encode(shared.to_json()), *(pack([c.template, c.codes, c.picture]) for c in captures)])
