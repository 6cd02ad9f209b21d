"""`doctor`: checks each part of the box, and says how to mend it."""

from dataclasses import asdict

import typer

from retinagate.cli.options import Json, global_options
from retinagate.cli.output import report
from retinagate.errors import RetinagateError, UsageError

app = typer.Typer()

LABELS = {"ok": "ok  ", "warning": "WARN", "failed": "FAIL", "skipped": "-   "}


@app.command()
def doctor(as_json: Json = False) -> None:
    """Check config, key, store, model, camera, relay, clock, broker, OSDP and site. It opens no door."""
    from retinagate.cli.doctor_checks import examine
    from retinagate.config.loading import find_config

    checks = list(examine(find_config(global_options.config)))
    failed = {check.check for check in checks if check.result == "failed"}
    lines = []
    for check in checks:
        lines.append(f"{LABELS[check.result]}  {check.check:7} {check.detail}")
        lines += [f"{'':13} To mend: {check.remedy}"] if check.remedy else []
    report({"ok": not failed, "checks": [asdict(check) for check in checks]}, as_json, lines)
    if failed:
        raise typer.Exit((UsageError if "config" in failed else RetinagateError).exit_status)
