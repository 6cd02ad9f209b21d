"""Backups and key rotation."""

from dataclasses import asdict
from typing import Any

from retinagate.control.protocol import Caller
from retinagate.control.service import Service, call
from retinagate.storage.backup import write_backup
from retinagate.storage.files import writing_to
from retinagate.storage.keys import key_source, read_key


@call()
def backup(service: Service, caller: Caller, passphrase: str) -> dict[str, Any]:
    """The first file is written to. A second one is the config, to be kept with the store."""
    config = next((file.read().decode("utf-8-sig") for file in caller.files[1:]), None)
    with writing_to(caller.files[0], "backup") as file:
        summary = write_backup(service.store, file, passphrase, service.config.device_id, config)
    return asdict(summary) | {"admits": len(summary.admits)}


@call()
def note_backup(service: Service, caller: Caller) -> None:
    """A call of its own, since a backup counts only once its file is in place."""
    service.store.note_backup(caller.actor)


@call()
def offer_key(service: Service, caller: Caller, key: str) -> None:
    service.store.offer_key(bytes.fromhex(key))


@call()
def confirm_key(service: Service, caller: Caller, key: str) -> bool:
    """False while the key that this process would start with is still the old one."""
    installed = read_key(key_source(service.config.key_file))
    service.store.confirm_key(installed, caller.actor)
    return installed.hex() == key
