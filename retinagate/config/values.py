"""The kinds of value that the config holds, and what all its sections share."""

import difflib
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationInfo, model_validator


class Section(BaseModel):
    """Immutable, closed to unknown keys, and indifferent to the letter case of keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _fold_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        folded = {}
        for key, value in table.items():
            name = key.lower()
            if name not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}; {cls._hint(name)}")
            if name in folded:
                raise ValueError(f"the key {name!r} is given twice")
            folded[name] = value
        return folded

    @classmethod
    def _hint(cls, unknown: str) -> str:
        if near := difflib.get_close_matches(unknown, cls.model_fields, n=1, cutoff=0.7):
            return f"did you mean {near[0]!r}?"
        return f"the keys here are {', '.join(cls.model_fields)}"


def anchored(path: Path, info: ValidationInfo) -> Path:
    """A relative path starts at the config's folder, so that it means the same to every command."""
    if not path.parts or not str(path).isprintable():
        raise ValueError("must be a path, with no control codes")
    if path.parts[0].startswith("~"):
        raise ValueError("'~' differs from user to user; write the path in full")
    folder: Path = info.context or Path.cwd()
    return folder / path


def check_device_id(device_id: str) -> str:
    """A device id is one level of a topic, a broker's user name and a Home Assistant object id."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", device_id):
        raise ValueError(
            "must be 1 to 64 letters (a to z), digits, '-' or '_', and start with a letter or digit"
        )
    return device_id


AnyCase = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
FilePath = Annotated[Path, AfterValidator(anchored)]
DeviceId = Annotated[str, AfterValidator(check_device_id)]
