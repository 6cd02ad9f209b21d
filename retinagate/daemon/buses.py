"""Builds the OSDP buses that the config asks for. A box that has none never loads libosdp."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from retinagate.access.audit import Event, Kind
from retinagate.config.schema import Config
from retinagate.errors import UsageError
from retinagate.storage.files import private_file

if TYPE_CHECKING:
    from retinagate.hardware.osdp.card_reader import CardReader
    from retinagate.hardware.osdp.panel import Panel


def build_buses(config: Config, note: Callable[[Event], None]) -> tuple["Panel | None", "CardReader | None"]:
    """`note` gets what belongs in the audit trail."""
    if not (config.panel or config.card_reader):
        return None, None
    try:
        from retinagate.hardware.osdp.card_reader import CardReader
        from retinagate.hardware.osdp.panel import Panel
    except ModuleNotFoundError:
        raise UsageError(
            "OSDP needs the `panel` extra. In the checkout, run: pip install '.[panel]'"
        ) from None

    def save_key(path: Path, key: bytes) -> None:
        with private_file(path, owner_of=config.state_dir, replace=True) as file:
            file.write(f"{key.hex()}\n".encode())
        note(Event(Kind.PAIRING, reason="key_set", detail=path.name))

    def on_change(fault: str, state: str) -> None:
        note(
            Event(Kind.RECOVERED, reason=fault)
            if state == "secure"
            else Event(Kind.FAULT, reason=fault, detail=state)
        )

    panel = Panel(config.panel, save_key, partial(on_change, "panel_fault")) if config.panel else None
    if not config.card_reader:
        return panel, None
    reader = CardReader(config.card_reader, save_key, partial(on_change, "card_reader_fault"))
    if panel:  # the panel decides, so it also has the reader's LED and buzzer
        panel.on_signal = reader.signal
    return panel, reader
