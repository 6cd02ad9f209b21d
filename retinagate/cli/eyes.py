"""The commands that take an eye, from files or from the camera."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from retinagate.access.decision import Reason
from retinagate.access.enrolment import MAX_CAPTURES
from retinagate.cli import options
from retinagate.cli.connection import ask
from retinagate.cli.options import Json
from retinagate.cli.output import counted, report
from retinagate.cli.users import remedy, report_person, warn_if_expired
from retinagate.errors import UnusableImage, UsageError, failing_as
from retinagate.text import plain

app = typer.Typer()

Image = Annotated[Path | None, typer.Argument(help="Without one, the camera is used.")]
Timeout = Annotated[float, typer.Option(help="Seconds to wait at the camera.")]


@app.command()
def enroll(
    name: str,
    images: Annotated[
        list[Path] | None,
        typer.Argument(help="Captures of one eye, or their folder. Without any, the camera is used."),
    ] = None,
    consent: Annotated[
        bool, typer.Option("--consent", help="The person has agreed; this is recorded.")
    ] = False,
    add_eye: Annotated[
        bool, typer.Option("--add-eye", help="Add an enrolled person's other eye, or more captures.")
    ] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Replace the templates of both eyes.")] = False,
    replace_eye: Annotated[
        int | None, typer.Option(metavar="N", help="Replace one eye, by its number in `users show`.")
    ] = None,
    captures: Annotated[int, typer.Option(help="How many to take from the camera.")] = 3,
    timeout: Timeout = 60,
    valid_from: options.From = None,
    valid_until: options.Until = None,
    schedule: options.Schedule = None,
    account: options.Account = None,
    doors: options.Doors = None,
    number: options.Number = None,
    badges: options.Badges = None,
    groups: options.Groups = None,
    card_only: options.CardOnly = None,
    yes: options.Yes = False,
    as_json: Json = False,
) -> None:
    """Enrol a person's eye. A running door admits them at once."""
    if add_eye and replace:
        raise UsageError("Give --add-eye or --replace, not both.")
    if replace_eye is not None and (add_eye or replace):
        raise UsageError("Give --replace-eye without --add-eye and --replace.")
    mode = "add_eye" if add_eye else "replace" if replace else "new" if replace_eye is None else "replace_eye"
    if Path(name).suffix and os.path.isfile(name):  # noqa: PTH113 (Path raises on an overlong name)
        raise UsageError(f"{name} is a file. Give the person's name first: enroll NAME IMAGE...")
    limits = options.given_limits(
        valid_from=valid_from, valid_until=valid_until, schedule=schedule, account=account, doors=doors
    ) | options.given_limits(number=number, badges=badges, groups=groups, card_only=card_only)
    if card_only and mode == "new" and not (images or consent):  # there is no eye to take
        report_person(ask("users.add", name=name, limits=limits), as_json)
        return
    person = _ask_with(
        [file for path in images or [] for file in _pictures_in(path)],
        "eyes.enroll",
        name=name,
        confirm=lambda question: options.confirm(question, yes),
        consent=consent,
        mode=mode,
        eye=replace_eye or 0,
        captures=captures,
        timeout=timeout,
        limits=limits,
    )
    name, taken = person["name"], counted(person["captures"], "capture")
    if add_eye:
        text = f"Added {taken} to {name}, who now has {person['templates']} templates."
    elif replace:
        erased = counted(person["replaced"], "earlier template")
        text = f"Enrolled {name} anew from {taken}, and erased {erased}. "
        text += "Only this eye is enrolled now: add the other with --add-eye."
    elif replace_eye:
        text = f"Replaced eye {replace_eye} of {name} with {taken}."
    else:
        text = f"Enrolled {name} from {taken}."
    text += " The test capture matched." * person["tested"] + " They are still disabled." * (
        not person["enabled"]
    )
    if person.get("week"):
        text += f" The week: {person['week']}."
    report(person, as_json, text)
    warn_if_expired(person)


@app.command()
def verify(name: str, image: Image = None, timeout: Timeout = 20, as_json: Json = False) -> None:
    """Report whether an eye is this person's. Opens no door."""
    _report_match(_ask_with([image] if image else [], "eyes.verify", name=name, timeout=timeout), as_json)


@app.command()
def identify(image: Image = None, timeout: Timeout = 20, as_json: Json = False) -> None:
    """Report whose eye it is. Opens no door."""
    _report_match(_ask_with([image] if image else [], "eyes.identify", timeout=timeout), as_json)


def _pictures_in(path: Path) -> list[Path]:
    if not os.path.isdir(path):  # noqa: PTH112 (Path raises on an overlong name)
        return [path]
    from retinagate.hardware.camera.feeds import is_image_name  # it loads the imaging libraries

    with failing_as(UsageError, f"Cannot read the folder {plain(path)}"):
        files = sorted(each for each in path.iterdir() if is_image_name(each.name) and each.is_file())
    if not 1 <= len(files) <= MAX_CAPTURES:
        raise UsageError(
            f"The folder {plain(path)} holds {counted(len(files), 'picture')}. "
            f"An enrolment takes 1 to {MAX_CAPTURES}, all of one eye, and looks in no subfolder."
        )
    return files


def _ask_with(images: Sequence[Path], call: str, /, **arguments: Any) -> Any:
    """The files are opened here, with the user's rights: the daemon's own user may not see them."""
    with ExitStack() as stack:
        try:
            files = [stack.enter_context(image.open("rb")) for image in images]
        except OSError as error:
            failure = f"Cannot read {str(error.filename)!r}: {error.strerror}."
            if (
                "name" in arguments
                and not Path(error.filename).suffix
                and isinstance(error, FileNotFoundError)
            ):
                raise UsageError(f"{failure} If it is part of the name, put the name in quotes.") from None
            raise UnusableImage(failure) from None
        return ask(call, files=files, labels=[plain(image) for image in images], **arguments)


def _report_match(result: dict[str, Any], as_json: bool) -> None:
    lines = [f"Match: {result['user']}" if result["match"] else "No match."]
    if result["refusal"] not in (None, Reason.NO_MATCH):
        advice = remedy(Reason(result["refusal"]), result["user"])
        lines.append(f"Access is refused just now: {result['refusal']}. {advice}")
    report(result, as_json, lines)
    raise typer.Exit(0 if result["match"] else 1)
