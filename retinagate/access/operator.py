"""Someone who signs in to the console, and how much they may do there."""

from dataclasses import dataclass, field
from enum import StrEnum

from retinagate.access.person import clean_name
from retinagate.errors import UsageError

MAX_OPERATOR_NAME_LENGTH = 64  # characters


class Role(StrEnum):
    """Each may do all that those before it may."""

    VIEWER = "viewer"
    ENROLLER = "enroller"
    ADMIN = "admin"

    def includes(self, other: "Role") -> bool:
        return list(Role).index(self) >= list(Role).index(other)


@dataclass(frozen=True)
class Operator:
    name: str
    role: Role
    added: str  # ISO 8601
    passphrase_hash: str = field(repr=False)

    @property
    def actor(self) -> str:
        """How the audit trail names them."""
        return f"operator {self.name}"


def clean_operator_name(name: str) -> str:
    if len(name := " ".join(clean_name(name).split())) > MAX_OPERATOR_NAME_LENGTH:
        raise UsageError(f"an operator's name has at most {MAX_OPERATOR_NAME_LENGTH} characters")
    return name
