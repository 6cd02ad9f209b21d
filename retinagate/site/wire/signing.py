"""The site's keys and topics, and the station's signature on whatever it says."""

from dataclasses import dataclass, field
from functools import cached_property

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from retinagate.storage.sealing import derive

FORMAT = b"\x01"  # leads every binary message
SIGNATURE_BYTES = 64


class Rejected(ValueError):
    """A message that is forged, damaged, of another format, or not for this reader."""


class NewerFormat(Rejected):
    """The station did sign it, so it may hold a revocation."""


@dataclass(frozen=True)
class Topics:
    """Only the station may write under station/, and each door only under its own name."""

    site: str

    def station(self, name: str) -> str:
        return f"retinagate-site/{self.site}/station/{name}"

    def door(self, device_id: str, name: str) -> str:
        return f"retinagate-site/{self.site}/doors/{device_id}/{name}"

    @property
    def roster(self) -> str:
        return self.station("list")

    def own_holds(self, device_id: str) -> str:
        return self.station(f"holds/{device_id}")

    def trail_request(self, device_id: str) -> str:
        return self.station(f"trail/{device_id}")

    def answer(self, device_id: str) -> str:
        return self.station(f"answers/{device_id}")


@dataclass(frozen=True)
class Identity:
    """What every member knows of its site. None of it lets anyone speak for the station."""

    public_key: bytes
    label_key: bytes = field(repr=False)

    @cached_property
    def topics(self) -> Topics:
        return Topics(self.public_key[:8].hex())

    def person_topic(self, person_id: str) -> str:
        """Under a label, since the audit topic gives a person's id beside their name."""
        return self.topics.station(f"people/{derive(self.label_key, person_id)[:16].hex()}")

    def verify(self, purpose: str, signed: bytes) -> bytes:
        signature, content = signed[1 : 1 + SIGNATURE_BYTES], signed[1 + SIGNATURE_BYTES :]
        try:
            key = Ed25519PublicKey.from_public_bytes(self.public_key)
            key.verify(signature, _statement(signed[:1], purpose, content))
        except InvalidSignature:
            raise Rejected(f"the station did not sign this {purpose}") from None
        if signed[:1] != FORMAT:
            raise NewerFormat(f"this {purpose} is from a newer version of retinagate")
        return content


class Authority:
    """The station's secret. Every key derives from it, so even an old backup can follow a newer list."""

    def __init__(self, secret: bytes) -> None:
        self._secret = secret
        self._signer = Ed25519PrivateKey.from_private_bytes(derive(secret, "signing"))
        self.identity = Identity(self._signer.public_key().public_bytes_raw(), derive(secret, "labels"))

    def sign(self, purpose: str, content: bytes) -> bytes:
        return FORMAT + self._signer.sign(_statement(FORMAT, purpose, content)) + content

    def site_key(self, number: int) -> bytes:
        return derive(self._secret, f"site key {number}")

    def door_key(self, device_id: str, invitation: int) -> bytes:
        return derive(self._secret, f"door key {invitation} {device_id}")


def _statement(version: bytes, purpose: str, content: bytes) -> bytes:
    return version + purpose.encode() + b"\0" + content
