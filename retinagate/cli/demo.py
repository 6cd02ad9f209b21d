"""`demo`: a whole door with nothing attached."""

import json
import signal
from collections.abc import Iterable
from contextlib import suppress
from importlib.util import find_spec
from typing import Annotated

import typer

from retinagate.cli.options import Json
from retinagate.cli.output import tell
from retinagate.cli.watch import signal_word
from retinagate.errors import UsageError

app = typer.Typer()


@app.command()
def demo(
    keep: Annotated[bool, typer.Option("--keep", help="Leave the door running, with its console.")] = False,
    as_json: Json = False,
) -> None:
    """See a door at work on a simulated camera. Needs no camera, broker or root."""
    if not all(map(find_spec, ("amqtt", "flask", "skimage"))):
        raise UsageError("The demo needs its extra. In the checkout, run: pip install '.[demo]'")
    from retinagate.demo import tour
    from retinagate.demo.box import demo_door

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # each must stop the daemon as well
        signal.signal(number, signal.default_int_handler)
    say = tell if as_json else typer.echo
    with demo_door() as door:
        tour.enrol(door, say)
        _show(tour.visits(door, say), as_json)
        if keep:
            with suppress(KeyboardInterrupt):
                _show(tour.keep_running(door, say), as_json)


def _show(visits: Iterable[tuple[str, dict[str, str]]], as_json: bool) -> None:
    for shown, decision in visits:
        if as_json:
            typer.echo(json.dumps({"shown": shown, "decision": decision}))
        else:
            typer.echo(f"{signal_word(decision['outcome'])} {shown}\n{json.dumps(decision)}")
