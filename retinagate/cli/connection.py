"""Reaches the one service: through the control socket when the daemon runs, in this process otherwise."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, BinaryIO

from retinagate.cli.options import current_config
from retinagate.cli.output import tell
from retinagate.control.client import NoDaemon, call_daemon
from retinagate.control.protocol import Caller, nobody_to_ask

LOCK_WAIT_SECONDS = 15.0  # for another command, or a daemon that is just starting


def ask(
    call: str,
    /,
    *,
    files: Sequence[BinaryIO] = (),
    confirm: Callable[[str], None] = nobody_to_ask,
    patience: float | None = None,
    **arguments: Any,
) -> Any:
    config = current_config()
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        with suppress(NoDaemon):
            return call_daemon(
                config.socket_path, call, arguments, files=files, say=tell, confirm=confirm, timeout=patience
            )
        from retinagate.control.dispatch import dispatch
        from retinagate.daemon.wiring import build_service, open_store
        from retinagate.storage.errors import StoreBusy

        try:
            store = open_store(config)
        except StoreBusy:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)
            continue
        with store:  # whoever can open the store and its key is trusted already
            return dispatch(
                build_service(config, store),
                Caller(os.getuid(), True, files, tell, confirm=confirm),
                call,
                arguments,
            )


def ask_daemon(call: str, /, **arguments: Any) -> Any:
    """For what only a running daemon can do."""
    return call_daemon(current_config().socket_path, call, arguments, say=tell)
