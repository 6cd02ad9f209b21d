"""Sets a box up: config, key, store and spool. Whatever exists already is left as it is."""

import json
import os
import re
import socket
from contextlib import suppress
from pathlib import Path

from retinagate.config.loading import DEFAULT_CONFIG_FILE, parse_config
from retinagate.config.schema import SYSTEM_STATE_DIR, Config
from retinagate.errors import UsageError
from retinagate.hardware.camera.spool_folder import MARKER, prepare_spool
from retinagate.storage.errors import StoreBusy
from retinagate.storage.files import make_private_folder, private_file
from retinagate.storage.keys import create_key_file, key_source, read_key
from retinagate.storage.store import Store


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


def write_config(path: Path, source: str | None, device_id: str | None) -> None:
    """Private, since passwords may go into it. A bad one is not written."""
    if path == DEFAULT_CONFIG_FILE:
        text = starter_config(source or f"spool:{SYSTEM_STATE_DIR / 'spool'}", device_id)
    else:
        text = starter_config(source or "spool:spool", device_id, state_dir="state", key_file="key")
    state_dir = parse_config(text, path.parent).state_dir
    path.parent.mkdir(parents=True, exist_ok=True)
    with private_file(path, owner_of=state_dir if state_dir.exists() else None) as file:
        file.write(text.encode())


def set_up(config: Config) -> list[Path]:
    """Returns what it made."""
    key_path = key_source(config.key_file)
    has_store, has_key = Store.exists(config.state_dir), key_path.exists()
    if has_store and not has_key:
        raise UsageError(
            f"{config.state_dir} holds a store, but its key {key_path} is missing. A new key would not "
            "open it: put the key back, or move the store away and restore a backup."
        )
    if has_store:
        with suppress(StoreBusy):  # a running daemon has opened it already
            Store.open(config.state_dir, read_key(key_path)).close()
    made = []
    make_private_folder(config.state_dir)
    if config.camera.kind == "spool" and _set_up_spool(config.camera.path, config.state_dir):
        made.append(config.camera.path)
    if not has_key:
        create_key_file(key_path, owner_of=config.state_dir)
        made.append(key_path)
    if not has_store:
        with Store.create(config.state_dir, read_key(key_path)) as store:
            made.append(store.database.path)
    return made


def _set_up_spool(folder: Path, state_dir: Path) -> bool:
    missing = [path for path in (folder, folder / MARKER) if not path.exists()]
    prepare_spool(folder)
    if os.geteuid() == 0:  # the daemon's user must be able to take pictures out of it
        owner = state_dir.stat()
        for path in missing:
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)
    return bool(missing)
