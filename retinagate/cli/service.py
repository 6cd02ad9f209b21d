"""Setting a box up, running its daemon, and asking how it is."""

import logging
import os
import shlex
import signal
import sys
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from retinagate.cli.connection import ask
from retinagate.cli.options import Json, current_config, global_options
from retinagate.cli.output import fields, report
from retinagate.errors import RetinagateError, UsageError

app = typer.Typer()

STATUS_WAIT = 20.0  # s; a daemon that hangs must fail a check, and not hang it too


@app.command()
def init(
    folder: Annotated[
        Path | None,
        typer.Option("--dir", file_okay=False, help="Put a whole set-up in this folder; it needs no root."),
    ] = None,
    source: Annotated[
        str | None, typer.Option(help="The camera, for a new config. Default: a spool.")
    ] = None,
    device_id: Annotated[str | None, typer.Option(help="For a new config. Default: the host's name.")] = None,
    as_json: Json = False,
) -> None:
    """Create the config, key and store. Overwrites nothing."""
    from retinagate.config.loading import DEFAULT_CONFIG_FILE, find_config, load_config
    from retinagate.daemon.setup import set_up, write_config

    if folder and global_options.config:
        raise UsageError("Give --dir or --config, not both.")
    path = (folder / "retinagate.toml" if folder else find_config(global_options.config)).absolute()
    made = []
    if not path.exists():
        try:
            write_config(path, source, device_id)
        except PermissionError:
            raise UsageError(f"You may not create {path}. Run this as root, or give --dir FOLDER.") from None
        made.append(path)
    elif source or device_id:
        raise UsageError(f"{path} exists already. Set the camera and the device id there.")
    made += set_up(load_config(path))

    command = "retinagate" if path == DEFAULT_CONFIG_FILE else f"retinagate --config {shlex.quote(str(path))}"
    lines = [f"Created {each}" for each in made] or ["This box is set up already. Nothing was changed."]
    result = {"config": str(path), "created": [str(each) for each in made]}
    report(result, as_json, [*lines, f"Next: {command} enroll NAME --consent", f"Then: {command} run"])


@app.command()
def run() -> None:
    """Run the door until SIGTERM or Ctrl-C."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # until the daemon is up, it just breaks off
    os.umask(0o077)
    os.environ["OMP_NUM_THREADS"] = "1"  # a limit set after the import would hold for one thread only
    with_time = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)sZ "
    logging.Formatter.converter = time.gmtime
    logging.basicConfig(format=f"{with_time}%(levelname)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%S")
    logging.getLogger("retinagate").setLevel(logging.INFO)
    status = 0
    try:
        config = current_config()
        from retinagate.daemon.run import run as run_daemon

        run_daemon(config)
    except KeyboardInterrupt:
        pass
    except RetinagateError as error:
        logging.error("%s", error)
        status = error.exit_status
    sys.stderr.flush()
    os._exit(status)  # a camera's thread may be stuck in a library, which would abort Python's own exit


@app.command()
def status(
    check: Annotated[
        bool, typer.Option("--check", help="Exit with 4 unless the door works and has no problem.")
    ] = False,
    prometheus: Annotated[bool, typer.Option("--prometheus", help="Print metrics for Prometheus.")] = False,
    as_json: Json = False,
) -> None:
    """Show the door's health and counters."""
    if prometheus:
        if check or as_json:
            raise UsageError("--prometheus goes with neither --check nor --json.")
        sys.stdout.write(ask("health.metrics", patience=STATUS_WAIT))
        return
    result = ask("health.status", patience=STATUS_WAIT)
    if not check:
        report(
            result, as_json, fields(_in_words(result)) + [f"Problem: {each}" for each in result["problems"]]
        )
        return
    concerns = " ".join(each["text"] for each in result["concerns"])
    report(result, as_json, f"{result['device_id']}: {concerns or 'The door works and has no problem.'}")
    raise typer.Exit(RetinagateError.exit_status if concerns else 0)


def _in_words(status: dict[str, Any]) -> dict[str, object]:
    camera, latency, broker = status["camera"], status["latency_ms"], status["broker"]
    uptime, backup_age, wait = status["uptime_seconds"], status["backup_age_seconds"], status["wait_seconds"]
    lines = {
        "Device": status["device_id"],
        "Daemon": status["state"] + ("" if uptime is None else f" for {_duration(uptime)}"),
        "Mode": status["mode"],
        "Lockdown": _lockdown(status),
        "Lockout": f"{wait} s, after failed attempts" if wait else None,
        "Door": status["door"],
        "Camera": camera["state"] + (f", {camera['fps']} frames/s" if camera["fps"] else ""),
        "Panel": status["panel"] and status["panel"]["state"],
        "Card reader": status["card_reader"] and status["card_reader"]["state"],
        "People": status["people"],
        "Decisions": None
        if uptime is None
        else ", ".join(f"{n} {word}" for word, n in status["counts"].items()),
        "Latency": latency["p50"] and ", ".join(f"{rank} {ms} ms" for rank, ms in latency.items()),
        "Broker": "none" if broker is None else "connected" if broker["connected"] else "not connected",
        "Audit backlog": broker and status["audit_backlog"],
        "Site": status["site"] and f"{status['site']['role']}, {status['site']['state']}",
        "Clock": "trusted" if status["clock_trusted"] else "not trusted: people with time limits are denied",
        "Free disk": f"{status['free_disk_bytes'] // 10**6:,} MB",
        "Last backup": "never" if backup_age is None else f"{_duration(backup_age)} ago",
        "Versions": ", ".join(f"{name} {version}" for name, version in status["versions"].items()),
    }
    return {label: value for label, value in lines.items() if value is not None}


def _lockdown(status: dict[str, Any]) -> str:
    if status["site"] and status["site"]["lockdown"]:
        return "ON, in the whole site"
    return "ON" if status["lockdown"] else "off"


def _duration(seconds: int) -> str:
    for unit, length in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length} {unit}"
    return f"{seconds} s"
