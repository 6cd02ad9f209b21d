"""The options that many commands share, and the questions that stand in for them."""

import getpass
import sys
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Annotated

import typer

from retinagate.errors import UsageError
from retinagate.text import plain

if TYPE_CHECKING:
    from retinagate.config.schema import Config

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")]
PassphraseFile = Annotated[
    Path | None, typer.Option("--passphrase-file", help="Read the passphrase from this file's first line.")
]


# The limits on a person's access, which `enroll` and `users set` share.
From = Annotated[
    str | None, typer.Option("--from", metavar="DATE", help="First day or moment of access, or `none`.")
]
Until = Annotated[
    str | None, typer.Option("--until", metavar="DATE", help="Last day or moment of access, or `none`.")
]
Schedule = Annotated[
    str | None, typer.Option("--schedule", help="Such as 'mon-fri 08:00-18:00; sat 09:00-13:00', or `none`.")
]
Account = Annotated[str | None, typer.Option("--account", help="The login that the eye may open, or `none`.")]
Doors = Annotated[str | None, typer.Option("--doors", help="Device ids with commas between, or `all`.")]
Number = Annotated[str | None, typer.Option("--number", help="Such as an employee's, or `none`.")]
Badges = Annotated[
    list[str] | None,
    typer.Option(
        "--badge", metavar="FACILITY:NUMBER", help="Replaces their badges. Repeat it, or give `none`."
    ),
]
Groups = Annotated[
    list[str] | None, typer.Option("--group", help="Replaces their groups. Repeat it, or give `none`.")
]
CardOnly = Annotated[
    bool | None, typer.Option("--card-only/--no-card-only", help="A badge admits them, with no eye.")
]

global_options = SimpleNamespace(config=None)  # those before the command's name


def current_config() -> "Config":
    from retinagate.config.loading import load_config  # pydantic is slow to load, and --help needs none of it

    return load_config(global_options.config)


class Switch(StrEnum):
    ON = "on"
    OFF = "off"


def one_of(choices: type[StrEnum]) -> Callable[[str], StrEnum]:
    """A parser for a word in any letter case. Typer's own puts pydantic's jargon before its complaint."""

    def parse(text: str) -> StrEnum:
        try:
            return choices(text.lower())
        except ValueError:
            raise typer.BadParameter(f"{text!r} is not one of {', '.join(choices)}.") from None

    return parse


OnOrOff = Annotated[Switch, typer.Argument(parser=one_of(Switch), metavar="on|off")]


def given_limits(**limits: str | list[str] | bool | None) -> dict[str, str]:
    given = {name: value for name, value in limits.items() if value not in (None, [])}
    return {name: ",".join(value) if isinstance(value, list) else str(value) for name, value in given.items()}


def confirm(question: str, yes: bool) -> None:
    """Return only if the user agrees."""
    if yes:
        return
    print(f"{plain(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not answer:
        print(file=sys.stderr)
        raise UsageError("Nothing was changed: nobody answered. Pass --yes to go ahead without being asked.")
    if answer.strip().lower() not in ("y", "yes"):
        raise UsageError("Nothing was changed.")


def read_passphrase(file: Path | None, *, twice: bool = False) -> str:
    """From the file or, without one, from the keyboard; `twice` guards a new passphrase against a typo."""
    passphrase = _first_line(file) if file else _typed(twice)
    if not passphrase:
        raise UsageError("The passphrase is empty.")
    return passphrase


def _first_line(file: Path) -> str:
    try:
        with file.open(encoding="utf-8-sig") as text:
            line = text.readline(4097).rstrip("\n")
    except OSError as error:
        raise UsageError(f"Cannot read the passphrase file {file}: {error.strerror}.") from None
    except UnicodeError:
        raise UsageError(f"The passphrase file {file} is not UTF-8 text. Save it as UTF-8.") from None
    if len(line) > 4096:
        raise UsageError(f"The passphrase in {file} is longer than 4,096 characters.")
    return line


def _typed(twice: bool) -> str:
    if not sys.stdin.isatty():
        raise UsageError("There is no terminal to ask for the passphrase. Pass --passphrase-file.")
    passphrase = getpass.getpass("Passphrase: ")
    if twice and getpass.getpass("The same again: ") != passphrase:
        raise UsageError("The two passphrases differ.")
    return passphrase
