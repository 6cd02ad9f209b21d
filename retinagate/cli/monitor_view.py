"""What `monitor` does. Whatever came from the broker is drawn as Text, which Rich does not read as markup."""

import logging
import re
import secrets
import sys
import time
from collections.abc import Mapping
from itertools import islice

from pydantic import ValidationError
from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from retinagate.cli.options import current_config, global_options
from retinagate.cli.output import report, table
from retinagate.config.loading import describe_errors, find_config
from retinagate.config.schema import MqttConfig
from retinagate.errors import RetinagateError, UsageError
from retinagate.mqtt.connection import PLAIN_BROKER_HINT, TLS_BROKER_HINT
from retinagate.mqtt.link import Link
from retinagate.mqtt.overview import DoorView, HeardDecision, Overview
from retinagate.text import plain

HEADINGS = ("DEVICE", "STATE", "DOOR", "CAMERA", "SITE", "PEOPLE", "GRANTED", "DENIED", "P95 MS", "BACKLOG")
DISPENSABLE = ("P95 MS", "PEOPLE", "GRANTED", "DENIED")  # in the order in which a narrow screen loses them
ACCOUNT_HINT = "Under the shipped ACL a door's own account cannot watch: give --username monitor."
COLOURS = {"granted": "green", "denied": "red", "retry": "yellow", "fault": "magenta"}
MAX_CELL = 64  # characters
REFRESH = 0.5  # s
SNAPSHOT_SECONDS = 5.0  # at most, on a broker that never falls quiet


def watch_broker(host: str | None, given: Mapping[str, object], once: bool, as_json: bool) -> bool:
    """Returns whether there are doors, and none needs attention."""
    link = Link(_broker(host, given), f"retinagate-monitor-{secrets.token_hex(4)}")
    overview = Overview(link)
    logging.disable(logging.WARNING)  # the view itself says when the broker is away
    link.start()
    try:
        _await_snapshot(link, overview, by_flags=host is not None)
        if as_json:
            report([door.model_dump() for door in overview.doors()], True, "")
        elif once or not sys.stdout.isatty():
            _show_once(overview)
        else:
            _show_live(overview, link)
        doors = overview.doors()
        return bool(doors) and not any(door.needs_attention for door in doors)
    except KeyboardInterrupt:
        return False
    finally:
        link.stop()


def _broker(host: str | None, given: Mapping[str, object]) -> MqttConfig:
    """A named host takes nothing from the config, so that a door's password goes to no other broker."""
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


def _await_snapshot(link: Link, overview: Overview, by_flags: bool) -> None:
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
    problem = problem.replace(PLAIN_BROKER_HINT, "If the broker has no TLS, give --no-tls.")
    problem = problem.replace(TLS_BROKER_HINT, "If it expects TLS, give --tls or --ca-file.")
    keys = r"(?<= )mqtt\.(host|port|ca_file|password_file)\b(?!\S*:\d)"
    return re.sub(keys, lambda key: "--" + key[1].replace("_", "-"), problem)


def _show_once(overview: Overview) -> None:
    console = Console()
    for line in _lines(overview, room=None, width=console.width if console.is_terminal else None):
        console.print(line, soft_wrap=True)


def _show_live(overview: Overview, link: Link) -> None:
    with Live(screen=True, auto_refresh=False) as live:
        while True:
            lines = _lines(overview, room=live.console.height - 2, width=live.console.width)
            lost = Text(f"NOT LIVE. {link.problem or ''}", "bold red")
            live.update(Group(Text("Ctrl-C ends.", "dim") if link.connected else lost, *lines), refresh=True)
            time.sleep(REFRESH)


def _lines(overview: Overview, room: int | None, width: int | None) -> list[Text]:
    doors = overview.doors()
    if not doors:
        return [Text(f"No door is known here. {ACCOUNT_HINT}")]
    shown = doors if room is None else doors[: max(1, room // 2)]
    heading, *rows = _fitted(shown, width)
    troubled = sum(door.needs_attention for door in doors)
    lines = [_line(f"Doors: {len(doors)}, needing attention: {troubled}"), _line(heading, "bold")]
    lines += [
        _line(row, "red" if door.needs_attention else "") for row, door in zip(rows, shown, strict=True)
    ]
    if len(shown) < len(doors):
        lines.append(_line(f"and {len(doors) - len(shown)} more", "dim"))
    if any(door.online is None for door in doors):
        lines.append(Text(f"Unknown: never connected, or hidden from this user. {ACCOUNT_HINT}", "yellow"))
    problems = (f"{door.device_id}: {problem}" for door in doors for problem in door.status.problems)
    problem_lines = [Text(plain(problem), "yellow") for problem in islice(problems, room and room // 6)]
    decision_lines = [_decision_line(name, decision) for name, decision in overview.recent_decisions()]
    for part in (problem_lines, decision_lines):
        lines += [Text(), *part] if part else []
    return lines


def _fitted(doors: list[DoorView], width: int | None) -> list[str]:
    rows = [dict(zip(HEADINGS, _cells(door), strict=True)) for door in doors]
    for dropped in range(len(DISPENSABLE) + 1):
        headings = [heading for heading in HEADINGS if heading not in DISPENSABLE[:dropped]]
        lines = table(headings, ([row[heading] for heading in headings] for row in rows))
        if width is None or len(lines[0]) <= width:
            break
    return lines


def _cells(door: DoorView) -> list[object]:
    status, site = door.status, door.site
    online = "LOCKDOWN" if status.lockdown else "LOCKED OUT" if status.wait_seconds > 0 else "online"
    state = {None: "unknown", False: "offline", True: online}[door.online]
    camera = f"{status.camera.fps:.0f} fps" if status.camera.fps else status.camera.state
    behind = site and (f"{site.state} by {site.missing}" if site.missing else site.state)
    words = [word and word[:MAX_CELL] for word in (door.device_id, state, status.door, camera, behind)]
    counts = [status.counts.get(outcome) for outcome in ("granted", "denied")]
    latency = (status.latency_ms or {}).get("p95")
    return [*words, status.people, *counts, latency and f"{latency:.0f}", status.audit_backlog]


def _decision_line(device_id: str, decision: HeardDecision) -> Text:
    text = f"{decision.time}  {device_id}  {decision.outcome} ({decision.reason})  {decision.user or ''}"
    return _line(text, COLOURS.get(decision.outcome, ""))


def _line(text: str, style: str = "") -> Text:
    return Text(plain(text), style, no_wrap=True, overflow="ellipsis")
