"""Reaches the one service: through the control socket when the daemon runs, in this process otherwise."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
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
    with connected(patience) as make_call:
        return make_call(call, files=files, confirm=confirm, **arguments)


@contextmanager
def connected(patience: float | None = None) -> Iterator[Callable[..., Any]]:
    """Gives `ask` for a run of calls. Without a daemon, they share one store and one gallery.

    `patience` is the seconds for which the daemon may be silent.
    """
    config, service = current_config(), None

    def make_call(
        call: str,
        /,
        *,
        files: Sequence[BinaryIO] = (),
        confirm: Callable[[str], None] = nobody_to_ask,
        **arguments: Any,
    ) -> Any:
        nonlocal service
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while service is None:
            with suppress(NoDaemon):
                return call_daemon(
                    config.socket_path,
                    call,
                    arguments,
                    files=files,
                    say=tell,
                    confirm=confirm,
                    timeout=patience,
                )
            from retinagate.daemon.wiring import build_service, open_store
            from retinagate.storage.errors import StoreBusy

            try:
                service = build_service(config, opened.enter_context(open_store(config)))
            except StoreBusy:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)
        from retinagate.control.dispatch import dispatch

        # Whoever can open the store and its key is trusted already.
        return dispatch(service, Caller(os.getuid(), True, files, tell, confirm=confirm), call, arguments)

    with ExitStack() as opened:
        yield make_call


def ask_daemon(call: str, /, **arguments: Any) -> Any:
    """For what only a running daemon can do."""
    return call_daemon(current_config().socket_path, call, arguments, say=tell)
