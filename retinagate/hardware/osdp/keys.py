"""The key of a secure channel, in a file of 32 hexadecimal digits."""

from pathlib import Path

from retinagate.errors import UsageError

KEY_BYTES = 16

PUBLIC_KEYS = (bytes(range(0x30, 0x40)), bytes(KEY_BYTES))  # the standard's default key, and none at all


def read_bus_key(path: Path) -> bytes | None:
    """None until there is a file."""
    try:
        with path.open("rb") as file:
            text = file.read(1024).decode("utf-8-sig")
        key = bytes.fromhex(text.strip().lower().removeprefix("0x").replace(":", "").replace("-", ""))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise UsageError(f"Cannot read the key file {path}: {error.strerror}.") from None
    except ValueError:
        key = b""
    if len(key) != KEY_BYTES:
        raise UsageError(f"{path} should hold {2 * KEY_BYTES} hexadecimal digits.")
    if key in PUBLIC_KEYS:
        raise UsageError(f"{path} holds a default key, which everyone knows. Delete it, and pair.")
    return key
