"""The config that `init` writes."""

import json
import re
import socket
from pathlib import Path


def starter_config(source: str, device_id: str | None = None, **paths: Path | str) -> str:
    """`paths` are top-level keys, such as state_dir and key_file. The id defaults to the host's name."""
    host = re.sub(r"[^A-Za-z0-9_-]+", "-", socket.gethostname().partition(".")[0]).strip("-_")[:64]
    keys = {"device_id": device_id or host or "door", **paths}
    return (
        "# docs/configuration.md lists every key. A relative path starts at this file's folder.\n"
        + "".join(f"{key} = {_quoted(value)}\n" for key, value in keys.items())
        + f"\n[camera]\nsource = {_quoted(source)}\n"
        + '\n# [mqtt]\n# host = "127.0.0.1"\n'
    )


def _quoted(value: Path | str) -> str:
    return json.dumps(str(value), ensure_ascii=False)  # a JSON string is a TOML string
