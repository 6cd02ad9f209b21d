"""The keys of `[panel]` and `[card_reader]`."""

import re
from typing import Any, Literal

from pydantic import Field, field_validator

from retinagate.config.values import FilePath, Section

_SPELLINGS = {"corporate100035": "corporate1000", "corporate100048": "corporate1000-48"}


class BusConfig(Section):
    port: FilePath
    address: int = Field(default=1, ge=0, le=126, strict=True)
    baud: Literal[9600, 19200, 38400, 57600, 115200, 230400] = 9600
    key_file: FilePath
    format: Literal["h10301", "h10302", "h10304", "h10306", "corporate1000", "corporate1000-48"] = "h10301"

    @field_validator("format", mode="before")
    @classmethod
    def _any_spelling(cls, name: Any) -> Any:
        bare = re.sub(r"[\s_-]", "", str(name).lower())
        return _SPELLINGS.get(bare, bare)
