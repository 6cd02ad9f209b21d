"""`console`: the pages for a browser."""

import signal
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from retinagate.cli.options import current_config
from retinagate.cli.output import tell
from retinagate.console.address import DEFAULT, Address
from retinagate.errors import UsageError

app = typer.Typer()


@app.command()
def console(
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Any address but loopback is served with TLS.")
    ] = DEFAULT,
    host_name: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A further name by which browsers reach the box.")
    ] = None,
    certificate: Annotated[
        Path | None, typer.Option(help="A PEM certificate for TLS. Without one, the console makes its own.")
    ] = None,
    key: Annotated[
        Path | None, typer.Option(help="Its private key, unless that is in the same file.")
    ] = None,
    state_dir: Annotated[
        Path, typer.Option(help="Where the console keeps a certificate that it has made.")
    ] = Path("~/.local/state/retinagate-console"),
    socket: Annotated[
        Path | None, typer.Option(help="The daemon's control socket. With it, the config is not read.")
    ] = None,
) -> None:
    """Serve the console, until SIGTERM or Ctrl-C. It needs the daemon, and an operator."""
    if not (find_spec("flask") and find_spec("cheroot")):
        raise UsageError("The console needs its extra. In the checkout, run: pip install '.[console]'")
    if key and not certificate:
        raise UsageError("--key needs --certificate.")
    from retinagate.console.server import serving

    address = Address.parse(listen, host_name or (), has_certificate=certificate is not None)
    socket = socket or current_config().socket_path
    if address.uses_tls and certificate is None:
        from retinagate.console.certificate import fingerprint, own_certificate

        certificate = own_certificate(state_dir.expanduser(), address)
        tell(f"The console's own certificate has the SHA-256 fingerprint {fingerprint(certificate)}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), serving(socket, address, certificate, key) as url:
        tell(f"The console is at {url}")
        signal.pause()
