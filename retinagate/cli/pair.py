"""`pair`: gives the access panel or the card reader a key."""

from enum import StrEnum
from typing import Annotated

import typer

from retinagate.cli.connection import ask_daemon
from retinagate.cli.options import Json, one_of
from retinagate.cli.output import report

app = typer.Typer()


class Peer(StrEnum):
    PANEL = "panel"
    CARD_READER = "card-reader"


@app.command()
def pair(
    peer: Annotated[Peer, typer.Argument(parser=one_of(Peer), metavar="panel|card-reader")],
    seconds: Annotated[float, typer.Option(help="For how long the default key works, up to 600.")] = 120,
    as_json: Json = False,
) -> None:
    """Set the key of an OSDP secure channel. Anyone on the cable can learn it meanwhile."""
    result = ask_daemon("buses.pair", bus=peer.replace("-", "_"), seconds=seconds)
    report(result, as_json, "Paired. The default key no longer works; `doctor` checks the channel.")
