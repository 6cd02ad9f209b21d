"""Serves the console over HTTP on loopback, and over TLS anywhere else."""

import logging
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cheroot import wsgi
from cheroot.ssl.builtin import BuiltinSSLAdapter

from retinagate.console.address import Address
from retinagate.console.app import build_app
from retinagate.console.guards import MAX_UPLOAD
from retinagate.errors import RetinagateError, UsageError, failing_as

log = logging.getLogger(__name__)

THREADS = 24  # a live picture and the door's screen each keep one; the daemon serves the console 32 calls
MAX_HEADERS = 32 * 1024  # bytes


class _Server(wsgi.Server):
    max_request_header_size = MAX_HEADERS
    max_request_body_size = MAX_UPLOAD

    def error_log(self, msg: str = "", level: int = logging.INFO, traceback: bool = False) -> None:
        """Below an error are clients that hang up, as each browser does that doubts the certificate."""
        if level >= logging.ERROR:
            log.error(msg, exc_info=traceback)


class _Tls(BuiltinSSLAdapter):
    def wrap(self, sock: socket.socket) -> tuple[ssl.SSLSocket, dict[str, Any]]:
        """Leaves the handshake to the request's thread. In the accepting one, a silent client stalls all."""
        wrapped = self.context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False)
        return wrapped, {"wsgi.url_scheme": "https"}


@contextmanager
def serving(
    control_socket: Path, address: Address, certificate: Path | None = None, key: Path | None = None
) -> Iterator[str]:
    """Yields the console's URL."""
    app = build_app(control_socket, address)
    server = _Server((str(address.host), address.port), app, THREADS, "retinagate", request_queue_size=64)
    server.shutdown_timeout = 1
    if address.uses_tls:
        with failing_as(
            UsageError, f"Cannot use the certificate {certificate} and its key, which must be PEM"
        ):
            server.ssl_adapter = _Tls(str(certificate), str(key or certificate))
    try:
        server.prepare()
    except OSError as error:
        cause = str(error).rpartition("] ")[2].rstrip(")")  # cheroot keeps only the cause's text
        raise RetinagateError(f"Cannot listen on port {address.port} of {address.host}: {cause}.") from None
    threading.Thread(target=server.serve, name="console", daemon=True).start()
    try:
        yield address.url(int(server.bind_addr[1]))
    finally:
        app.config["STOPPING"].set()
        server.stop()
