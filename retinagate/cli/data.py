"""`backup`, `restore` and `key rotate`."""

import fcntl
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from retinagate.cli.connection import ask
from retinagate.cli.options import (
    Json,
    PassphraseFile,
    Yes,
    confirm,
    current_config,
    global_options,
    read_passphrase,
)
from retinagate.cli.output import report, tell
from retinagate.errors import RetinagateError, UsageError
from retinagate.storage.files import open_for_reading, private_file

if TYPE_CHECKING:
    from retinagate.storage.backup import Summary

app = typer.Typer()
key_app = typer.Typer(name="key", help="The key that opens the store.", no_args_is_help=True)
app.add_typer(key_app)


@app.command()
def backup(
    target: Annotated[  # no Path, which would drop a last slash
        str,
        typer.Argument(metavar="FILE", help="The file to write, or a folder for a file named by the date."),
    ],
    passphrase_file: PassphraseFile = None,
    keep: Annotated[
        int | None, typer.Option(min=1, help="In a folder, delete all but this many of this store's backups.")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Read the backup FILE through, and change nothing.")
    ] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Write everything to one file under a passphrase. The door goes on meanwhile."""
    from retinagate.config.loading import find_config
    from retinagate.storage.passphrase import is_of_kind
    from retinagate.storage.pruning import backup_name, keep_newest

    _tidy_up_on_sigterm()
    file = Path(target)
    if check:
        if keep:
            raise UsageError("Give --check or --keep, not both.")
        _check(file, passphrase_file, as_json)
        return
    device_id = current_config().device_id
    if file.is_dir():
        file /= backup_name(device_id, datetime.now(UTC))
    elif target.endswith(("/", "/.")):
        raise UsageError(f"There is no folder {file}. Create it, or mount its disk.")
    elif keep:
        raise UsageError(f"--keep needs a folder, and {file} is none.")
    if file.exists():
        with open_for_reading(file) as earlier:
            if not is_of_kind(earlier, "backup"):
                raise UsageError(f"{file} exists and is not a backup, so it is never overwritten.")
        confirm(f"Replace the backup {file}?", yes)
    passphrase = read_passphrase(passphrase_file, twice=True)
    with (
        open_for_reading(find_config(global_options.config)) as config,
        private_file(file, owner_of=file.parent, replace=file.exists()) as output,
    ):
        result = ask("data.backup", files=[output, config], passphrase=passphrase)
    try:
        ask("data.note_backup")
    except RetinagateError as error:  # a failing disk is just when a backup matters
        tell(f"The backup is whole, but the store could not record it: {error}")
    if flaws := _flaws(result):
        tell(f"{flaws} The backup has the same damage. Older backups were all kept.")
    elif keep:
        keep_newest(file, passphrase, keep)
    report(result | {"file": str(file)}, as_json, f"Wrote {file}. People: {result['people']}.")


def _check(file: Path, passphrase_file: Path | None, as_json: bool) -> None:
    from retinagate.storage.backup import Backup

    with open_for_reading(file) as source:
        summary = Backup(source, read_passphrase(passphrase_file)).check()
    result = asdict(summary) | {"admits": len(summary.admits), "file": str(file)}
    if flaws := _flaws(result):
        raise RetinagateError(f"{file} can be restored, but was made from a damaged store. {flaws}")
    text = f"{file} is sound. Backup of {summary.device_id}, made {summary.time}. People: {summary.people}."
    report(result, as_json, text)


def _flaws(summary: dict[str, Any]) -> str:
    flaws = {"Damaged records": summary["damaged"], "The audit trail is broken": summary.get("audit_problem")}
    return " ".join(f"{what}: {found}." for what, found in flaws.items() if found)


def _tidy_up_on_sigterm() -> None:
    """By default it would end the process on the spot, and leave a half-written file."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))


@app.command()
def restore(
    file: Path,
    passphrase_file: PassphraseFile = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace the store here, but keep its revocations.")
    ] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Bring a backup up on this box. Stop the daemon first."""
    from retinagate.config.loading import find_config
    from retinagate.daemon.restoring import Replaced, config_for, restore_box, restore_config
    from retinagate.storage.backup import Backup

    _tidy_up_on_sigterm()
    config_file = find_config(global_options.config).absolute()
    admitted: list[str] = []

    def agree(old: Replaced | None, admits: list[str]) -> None:
        admitted.extend(admits)
        for line in _describe(saved.summary, admits):
            tell(line)
        if old:
            tell(f"This replaces {old.description} in {config.state_dir}.")
            if old.lockdown:
                tell("The door is in lockdown now, and stays so.")
            elif old.lockdown is None and not saved.summary.lockdown:
                tell("If that store was in lockdown, run `door lockdown on` before starting the daemon.")
        tell(_fate_of_revocations(saved.summary, handed_on=bool(old and old.knows_revocations)))
        confirm("Restore it?", yes)

    with open_for_reading(file) as source:
        saved = Backup(source, read_passphrase(passphrase_file))
        config = config_for(saved, config_file)
        if saved.summary.device_id != config.device_id:
            tell(f"This box is {config.device_id}: topics and limits to doors go by that name.")
        people = restore_box(config, saved, agree, replace=replace)
    try:
        if written := restore_config(saved, config_file, config.state_dir):
            tell(f"The backup's config is now in {written}.")
    except (RetinagateError, OSError) as error:  # the daemon's user may not write beside the config
        tell(f"The store is restored, but the backup's config is not: {error}")
    text = f"Restored the backup of {saved.summary.time}. People: {people}."
    report(asdict(saved.summary) | {"people": people, "admits": admitted}, as_json, text)


def _describe(summary: "Summary", admits: list[str]) -> Iterator[str]:
    yield f"Backup of {summary.device_id}, made {summary.time}. People: {summary.people}."
    yield f"It admits {len(admits)}:" if admits else "It admits nobody."
    yield from (f"  {name}" for name in admits)
    if flaws := _flaws(asdict(summary)):
        yield f"It was made from a damaged store. {flaws}"
    if summary.lockdown:
        yield "The door was in lockdown, and will be again."


def _fate_of_revocations(summary: "Summary", handed_on: bool) -> str:
    kept = "Whoever was revoked at this box stays out, and its newer limits and audit records are kept."
    if not summary.in_site and handed_on:
        return f"{kept} Anyone enrolled since {summary.time} is erased."
    if not summary.in_site:
        return f"Anyone disabled or removed since {summary.time} is admitted again."
    learnt = "The box admits nobody until it has learnt the site's later revocations from the other boxes."
    if handed_on:
        return f"{learnt} {kept}"
    return (
        f"{learnt} Anyone revoked at this box alone since {summary.time} is admitted again: "
        "run `users disable` for them here."
    )


@key_app.command()
def rotate(
    output: Annotated[
        Path | None,
        typer.Option(help="Write the new key here, to install it yourself as a systemd credential."),
    ] = None,
    _yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False,  # nothing is lost, or asked
    as_json: Json = False,
) -> None:
    """Change the key. The old one works until the new one has opened the store."""
    from retinagate.storage.keys import key_text, new_key

    path, key = output or current_config().key_file.resolve(), new_key()
    with nullcontext() if output else _one_rotation(path):
        with private_file(path, owner_of=None if output else path, replace=not output) as file:
            file.write(key_text(key))
            if not output:  # the daemon may read it through its group
                os.fchmod(file.fileno(), path.stat().st_mode & 0o640)
            ask("data.offer_key", key=key.hex())
        complete = not output and ask("data.confirm_key", key=key.hex())
    text = f"The new key is in {path}. " + (
        "The old one no longer opens the store."
        if complete
        else "Restart the daemon with it as its credential: the old key works until then."
    )
    report({"key_file": str(path), "complete": complete}, as_json, text)


@contextmanager
def _one_rotation(key_file: Path) -> Iterator[None]:
    """Of two at once, the slower could install a key that the faster has already retired."""
    if not key_file.exists():
        raise UsageError(
            f"There is no key file {key_file}. If the key is a systemd credential, use --output."
        )
    with open_for_reading(key_file) as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        if not os.path.samestat(os.fstat(held.fileno()), key_file.stat()):
            raise UsageError("Another command has just rotated the key.")
        yield
