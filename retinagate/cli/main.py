"""The `retinagate` command: gathers the groups of commands, and turns errors into exit statuses."""

import importlib
import json
import os
import signal
import sys
import traceback
from itertools import takewhile
from pathlib import Path
from typing import Annotated

import typer

from retinagate.cli.options import global_options
from retinagate.errors import RetinagateError, UnusableImage
from retinagate.text import plain

# Each module's `app`, in the order of --help. An app without a name adds its commands at the top level.
GROUPS = (
    *("demo", "service", "doctor", "eyes", "users", "groups", "holidays", "log", "door", "watch"),
    *("camera", "pair", "monitor", "data", "site", "console", "operators", "images", "evaluation"),
)

app = typer.Typer(
    help="Lets people through a door, or into a terminal, by their retina.",
    epilog="Exit status: 0 done or match, 1 no match, 2 wrong usage or config, 3 unusable image, 4 fault.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # its tracebacks show local variables, such as keys
)
for group in GROUPS:
    app.add_typer(importlib.import_module(f"retinagate.cli.{group}").app)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"retinagate {version('retinagate')}")
        raise typer.Exit


@app.callback()
def _global_options(
    config: Annotated[
        Path | None,
        typer.Option(help="The config file; else $RETINAGATE_CONFIG, else /etc/retinagate/retinagate.toml."),
    ] = None,
    _version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    global_options.config = config


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        try:
            _run()
        finally:
            sys.stdout.flush()
    except (BrokenPipeError, SystemExit) as end:
        # Typer answers a closed pipe with 1, which would read as "no match".
        if isinstance(end, BrokenPipeError) or isinstance(end.__context__, BrokenPipeError):
            os._exit(128 + signal.SIGPIPE)  # as a shell reports it; a normal exit would flush again
        raise


def _run() -> None:
    try:
        app(_config_first(sys.argv[1:]), prog_name="retinagate")
    except RetinagateError as error:
        _fail(error)
    except OSError as error:
        _fail(RetinagateError(f"{error.filename}: {error.strerror}." if error.filename else str(error)))
    except Exception:
        traceback.print_exc()
        sys.exit(RetinagateError.exit_status)  # Python's own 1 would read as "no match"


def _config_first(words: list[str]) -> list[str]:
    """Typer takes --config before the command only, and people type it anywhere."""
    for at, word in enumerate(takewhile("--".__ne__, words)):
        end = at + (1 if "=" in word else 2)
        if word.partition("=")[0] == "--config" and end <= len(words):
            return [*words[at:end], *words[:at], *words[end:]]
    return words


def _fail(error: RetinagateError) -> None:
    for line in f"Error: {error}".split("\n"):
        print(plain(line), file=sys.stderr)
    if "--json" in sys.argv:
        code = {"code": error.code} if isinstance(error, UnusableImage) else {}
        print(json.dumps({"error": str(error), "exit_status": error.exit_status, **code}))
    sys.exit(error.exit_status)


if __name__ == "__main__":
    main()
