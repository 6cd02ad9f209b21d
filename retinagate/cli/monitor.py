"""`monitor`: every door on a broker, live."""

from pathlib import Path
from typing import Annotated

import typer

from retinagate.cli.options import Json
from retinagate.errors import RetinagateError

app = typer.Typer()


@app.command()
def monitor(
    host: Annotated[str | None, typer.Option(help="The broker; else the one in the config.")] = None,
    port: int | None = None,
    tls: Annotated[bool | None, typer.Option(help="Default: on for any host but loopback.")] = None,
    ca_file: Annotated[Path | None, typer.Option(help="The authority of the broker's certificate.")] = None,
    username: str | None = None,
    password_file: Path | None = None,
    once: Annotated[bool, typer.Option("--once", help="Print the present state and end.")] = False,
    check: Annotated[
        bool, typer.Option("--check", help="As --once, and exit with 4 if a door needs attention.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Watch every door on a broker. Into a pipe, or with --json, it prints the present state and ends."""
    from retinagate.cli.monitor_view import watch_broker

    given = {"port": port, "tls": tls, "ca_file": ca_file, "username": username}
    is_well = watch_broker(host, given | {"password_file": password_file}, once or check, as_json)
    if check and not is_well:
        raise typer.Exit(RetinagateError.exit_status)
