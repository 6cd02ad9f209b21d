"""Tells systemd that the daemon is ready, alive or stopping. Does nothing outside a `Type=notify` unit."""

import logging
import os
import socket

log = logging.getLogger(__name__)


def notify(message: str) -> None:
    if not (address := os.environ.get("NOTIFY_SOCKET")):
        return
    if address.startswith("@"):
        address = "\0" + address[1:]
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.sendto(message.encode(), socket.MSG_DONTWAIT, address)
    except OSError as error:
        log.warning("Cannot notify systemd: %s", error)
