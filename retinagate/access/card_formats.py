"""How a badge is laid out in the bits of a card read. Bit 0 is sent first."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from retinagate.access.badge import Badge


class Parity(NamedTuple):
    bit: int
    covers: Sequence[int]
    odd: bool


@dataclass(frozen=True)
class CardFormat:
    """Parity bits, then the facility code, the card number, and one last parity bit."""

    length: int  # bits
    facility_bits: int
    number_bits: int
    parities: Sequence[Parity]  # in the order in which they are worked out

    def fits(self, badge: Badge) -> bool:
        return (
            badge.facility.bit_length() <= self.facility_bits
            and badge.number.bit_length() <= self.number_bits
        )

    def encode(self, badge: Badge) -> bytes:
        """From the top bit of the first byte, padded with zeros."""
        if not self.fits(badge):  # cut short, it would be somebody else's
            raise ValueError("the badge does not fit the card format")
        word, last = (badge.facility << self.number_bits | badge.number) << 1, self.length - 1
        for parity in self.parities:
            ones = sum(word >> (last - bit) & 1 for bit in parity.covers)
            word |= (ones + parity.odd) % 2 << (last - parity.bit)
        return (word << -self.length % 8).to_bytes((self.length + 7) // 8)

    def decode(self, data: bytes, length: int) -> Badge | None:
        """None for a read of another length, or with a wrong parity."""
        if length != self.length:
            return None
        padding = -length % 8
        word = int.from_bytes(data) >> padding
        facility, number = divmod(word >> 1, 2**self.number_bits)
        badge = Badge(facility % 2**self.facility_bits, number)
        return badge if int.from_bytes(self.encode(badge)) >> padding == word else None


def _halves(length: int, facility_bits: int) -> CardFormat:
    """An even parity over the first half and an odd one over the second. They share a middle bit."""
    last, half = length - 1, (length - 1) // 2
    parities = Parity(0, range(1, 1 + half), odd=False), Parity(last, range(last - half, last), odd=True)
    return CardFormat(length, facility_bits, length - 2 - facility_bits, parities)


def _corporate_1000(length: int, facility_bits: int) -> CardFormat:
    """Two parities that each skip every third bit, and one over the whole card."""
    last = length - 1
    parities = (
        Parity(1, [bit for bit in range(2, last) if (last - bit) % 3 != 0], odd=False),
        Parity(last, [bit for bit in range(1, last) if (last - bit) % 3 != 1], odd=True),
        Parity(0, range(1, length), odd=True),
    )
    return CardFormat(length, facility_bits, length - 3 - facility_bits, parities)


CARD_FORMATS = {
    "h10301": _halves(26, 8),
    "h10302": _halves(37, 0),
    "h10304": _halves(37, 16),
    "h10306": _halves(34, 16),
    "corporate1000": _corporate_1000(35, 12),
    "corporate1000-48": _corporate_1000(48, 22),
}
