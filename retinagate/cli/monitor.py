"""`monitor`: every door on a broker, live."""

import logging
import re
import secrets
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from retinagate.cli.options import Json, current_config, global_options
from retinagate.cli.output import report
from retinagate.errors import RetinagateError, UsageError

if TYPE_CHECKING:
    from retinagate.config import MqttConfig
    from retinagate.mqtt.link import Link
    from retinagate.mqtt.overview import Overview

app = typer.Typer()

REFRESH = 0.5  # s
SNAPSHOT_SECONDS = 5.0  # at most, on a broker that never falls quiet


@app.command()
def monitor(
    host: Annotated[str | None, typer.Option(help="The broker; else the one in the config.")] = None,
    port: int | None = None,
    tls: Annotated[bool | None, typer.Option(help="Default: on for any host but loopback.")] = None,
    ca_file: Annotated[Path | None, typer.Option(help="The authority of the broker's certificate.")] = None,
    username: str | None = None,
    password_file: Path | None = None,
    once: Annotated[bool, typer.Option("--once", help="Print the present state and end.")] = False,
    as_json: Json = False,
) -> None:
    """Watch every door on a broker. Into a pipe, or with --json, it prints the present state and ends."""
    from retinagate.cli.monitor_view import show_live, show_once
    from retinagate.mqtt.link import Link
    from retinagate.mqtt.overview import Overview

    given = {
        "port": port,
        "tls": tls,
        "ca_file": ca_file,
        "username": username,
        "password_file": password_file,
    }
    link = Link(_broker(host, given), f"retinagate-monitor-{secrets.token_hex(4)}")
    overview = Overview(link)
    logging.disable(logging.WARNING)  # the view itself says when the broker is away
    link.start()
    try:
        _await_snapshot(link, overview, by_flags=host is not None)
        if as_json:
            report([door.model_dump() for door in overview.doors()], True, "")
        elif once or not sys.stdout.isatty():
            show_once(overview)
        else:
            show_live(overview, link, REFRESH)
    except KeyboardInterrupt:
        pass
    finally:
        link.stop()


def _broker(host: str | None, given: Mapping[str, object]) -> "MqttConfig":
    """A named host takes nothing from the config, so that a door's password goes to no other broker."""
    from pydantic import ValidationError

    from retinagate.config import MqttConfig, find_config
    from retinagate.config.loading import describe_errors

    keys: dict[str, object] = {"host": host}
    if host is None:
        mqtt = current_config().mqtt if find_config(global_options.config).exists() else None
        if mqtt is None:
            raise UsageError("Name the broker with --host, or give a config that has an [mqtt] section.")
        replaced = {"password", "password_file"} if given["username"] or given["password_file"] else set()
        keys = mqtt.model_dump(exclude=replaced)
    try:
        return MqttConfig.model_validate(
            keys | {key: value for key, value in given.items() if value is not None}
        )
    except ValidationError as error:
        raise UsageError(describe_errors(error)) from None


def _await_snapshot(link: "Link", overview: "Overview", by_flags: bool) -> None:
    """MQTT does not mark the last retained message, so wait for a round trip and a quiet moment."""
    link.tried.wait()
    if not (connection := link.connection):
        problem = link.problem or "The broker hung up."
        raise RetinagateError(_naming_flags(problem) if by_flags else problem)
    connection.answers(SNAPSHOT_SECONDS)
    deadline, seen = time.monotonic() + SNAPSHOT_SECONDS, -1
    while seen != overview.messages and time.monotonic() < deadline:
        seen = overview.messages
        time.sleep(0.15)


def _naming_flags(problem: str) -> str:
    """The link's advice names config keys, and with --host no config is read."""
    from retinagate.mqtt.connection import PLAIN_BROKER_HINT, TLS_BROKER_HINT

    problem = problem.replace(PLAIN_BROKER_HINT, "If the broker has no TLS, give --no-tls.")
    problem = problem.replace(TLS_BROKER_HINT, "If it expects TLS, give --tls or --ca-file.")
    keys = r"(?<= )mqtt\.(host|port|ca_file|password_file)\b(?!\S*:\d)"
    return re.sub(keys, lambda key: "--" + key[1].replace("_", "-"), problem)
