"""How `doctor` looks at an OSDP bus that no daemon holds."""

import time
from typing import Any

from retinagate.config.schema import Config
from retinagate.daemon.buses import build_buses

WAIT = 10.0  # s for a secure channel


def try_bus(config: Config, name: str) -> dict[str, Any]:
    """Answers the panel, or polls the reader, until the channel is secure. No card is passed on."""
    panel, reader = build_buses(config, lambda event: None)
    bus = panel if name == "panel" else reader
    assert bus
    bus.start()
    try:
        deadline = time.monotonic() + WAIT
        while bus.state in ("silent", "insecure") and time.monotonic() < deadline:
            time.sleep(0.05)
        return bus.status()
    finally:
        bus.stop()
