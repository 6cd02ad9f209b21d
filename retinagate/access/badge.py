"""A badge's facility code and card number. They are a credential, so no message or `repr` shows them."""

import re
from dataclasses import dataclass, field
from typing import Self

from retinagate.errors import UsageError

_WRITTEN = re.compile(r"\s*(\d{1,12})\s*:\s*(\d{1,20})\s*", re.ASCII)


@dataclass(frozen=True)
class Badge:
    facility: int = field(repr=False)
    number: int = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (found := _WRITTEN.fullmatch(text)):
            raise UsageError("a badge is written FACILITY:NUMBER in decimal digits, such as 12:3456")
        return cls(int(found[1]), int(found[2]))

    @property
    def text(self) -> str:
        return f"{self.facility}:{self.number}"
