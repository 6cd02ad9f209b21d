"""From a file to a Config, or to an error that names the key and never quotes a value."""

import os
import tomllib
from pathlib import Path

from pydantic import ValidationError

from retinagate.config.schema import Config
from retinagate.errors import UsageError

DEFAULT_CONFIG_FILE = Path("/etc/retinagate/retinagate.toml")
MAX_CONFIG_LENGTH = 256 * 1024  # characters

_PLAIN_WORDS = {
    "missing": "is missing",
    "extra_forbidden": "is not a known field",
    "model_type": "must be a table: a [section], or { key = value }",
    "frozen_set_type": 'must be a list, as in ["one", "two"]',
    "int_type": "must be a whole number, without quotes",
    "float_type": "must be a number, without quotes",
    "string_too_short": "must not be empty",
    "string_type": "must be text in quotes",
    "path_type": "must be a path in quotes",
    "bool_parsing": "must be true or false",
}


def find_config(given: Path | None = None) -> Path:
    return given or Path(os.environ.get("RETINAGATE_CONFIG") or DEFAULT_CONFIG_FILE)


def load_config(given: Path | None = None) -> Config:
    """Read the given file, else $RETINAGATE_CONFIG, else the system's."""
    path = find_config(given)
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CONFIG_LENGTH + 1)
        if len(text) > MAX_CONFIG_LENGTH:
            raise UsageError(f"is larger than {MAX_CONFIG_LENGTH // 1024} kB, so it is no config")
        return parse_config(text, path.absolute().parent)
    except FileNotFoundError:
        raise UsageError(f"There is no config at {path}. Run `retinagate init`, or give --config.") from None
    except OSError as error:
        raise UsageError(f"Cannot read the config {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path}: is not UTF-8 text; save it again with the encoding UTF-8") from None
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None


def parse_config(text: str, folder: Path) -> Config:
    """Relative paths start at `folder`."""
    try:
        return Config.model_validate(tomllib.loads(text), context=folder)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(
            f'is not valid TOML: {error}. Text goes in straight quotes ("), true and false in lower case; '
            "pasted text may have brought no-break spaces or a ``` line."
        ) from None
    except ValidationError as error:
        raise UsageError(describe_errors(error)) from None


def describe_errors(error: ValidationError) -> str:
    complaints = []
    for detail in error.errors():
        key = ".".join(part for part in detail["loc"] if isinstance(part, str))
        text = detail["msg"].removeprefix("Value error, ").replace("Input should", "must")
        text = _PLAIN_WORDS.get(detail["type"], text)
        complaints.append(f"{key}: {text}" if key else text)
    return "; ".join(complaints)
