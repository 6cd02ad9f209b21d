"""`operators`: who may sign in to the console."""

from typing import Annotated

import typer

from retinagate.access.operator import Role
from retinagate.cli.connection import ask
from retinagate.cli.options import Json, PassphraseFile, one_of, read_passphrase
from retinagate.cli.output import report, table

app = typer.Typer(name="operators", help="Who may sign in to the console.", no_args_is_help=True)


@app.command()
def add(
    name: str,
    role: Annotated[
        Role,
        typer.Option(
            parser=one_of(Role),
            metavar="|".join(Role),
            help="A viewer reads, an enroller also manages people, and an admin does everything.",
        ),
    ],
    passphrase_file: PassphraseFile = None,
    as_json: Json = False,
) -> None:
    """Add an operator. The audit trail will keep their name."""
    added = ask(
        "operators.add", name=name, role=role, passphrase=read_passphrase(passphrase_file, twice=True)
    )
    report(added, as_json, f"Added the operator {added['name']}, with the role {added['role']}.")


@app.command("list")
def every(as_json: Json = False) -> None:
    """List the operators and their roles."""
    operators = ask("operators.every")
    lines = table(
        ("NAME", "ROLE", "ADDED"), [(each["name"], each["role"], each["added"]) for each in operators]
    )
    report(operators, as_json, lines if operators else "There are no operators. `operators add` makes one.")


@app.command()
def remove(name: str, as_json: Json = False) -> None:
    """Remove an operator, and end their sessions."""
    removed = ask("operators.remove", name=name)
    report(removed, as_json, f"Removed the operator {removed['name']}.")
