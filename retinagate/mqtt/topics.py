"""Topic names, and the JSON that goes under them."""

import json
from collections.abc import Mapping

ROOT = "retinagate"


def topic(device_id: str, *levels: str) -> str:
    return "/".join((ROOT, device_id, *levels))


def encode(content: Mapping[str, object]) -> bytes:
    return json.dumps(content, separators=(",", ":")).encode()
