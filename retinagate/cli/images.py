"""`compare` and `segment`: the matcher on picture files. They need no config."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from retinagate.cli.options import Json, Yes, confirm
from retinagate.cli.output import fields, report
from retinagate.errors import UnusableImage, UsageError

if TYPE_CHECKING:
    from retinagate.recognition.picture.images import Array

app = typer.Typer()

Image = Annotated[Path, typer.Argument(exists=True, dir_okay=False, show_default=False)]


@app.command()
def compare(
    a: Image,
    b: Image,
    picture: Annotated[
        Path | None, typer.Option(help="Draw the aligned eyes and the features in this PNG.")
    ] = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Are two pictures of one eye?"""
    from retinagate.recognition.comparison import best_overlay
    from retinagate.recognition.extraction import trace_vessels
    from retinagate.recognition.matching.features import FEATURES
    from retinagate.recognition.model import shipped_model
    from retinagate.recognition.picture.images import read_image
    from retinagate.recognition.rates import threshold

    _check_outputs([picture], [a, b], yes)
    model, steps, templates = shipped_model(), [], []
    for path in a, b:
        try:
            steps.append(trace_vessels(read_image(path), model.networks.vessels))
            templates.append(steps[-1].template())
        except UnusableImage as refusal:
            raise UnusableImage(f"{path}: {refusal.reason}", refusal.code) from refusal
    result, overlay = best_overlay(templates[0], templates[1])
    if picture:
        from retinagate.evaluation.pictures import comparison_picture

        _save(picture, comparison_picture(steps[0], steps[1], result, overlay, model))
    verdict = (
        f"{'Match' if result.match else 'No match'}: score {result.score:.1f}, threshold {threshold():.1f}"
    )
    features = fields(
        {f"  {name}": f"{value:6.3f}  {FEATURES[name]}" for name, value in result.features.items()}
    )
    report({**vars(result), "threshold": threshold()}, as_json, [verdict, *features])
    raise typer.Exit(0 if result.match else 1)


@app.command()
def segment(
    image: Image,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="Save the vessels, white on black, in this PNG.")
    ] = None,
    picture: Annotated[Path | None, typer.Option(help="Draw each step in this PNG.")] = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Find the vessels in a picture."""
    from retinagate.evaluation.pictures import steps_picture
    from retinagate.recognition.picture.images import read_image
    from retinagate.recognition.segmentation import segment as segment_frame

    _check_outputs([out, picture], [image], yes)
    frame = read_image(image)
    found = segment_frame(frame)
    mask = found.mask(frame.shape)
    if out:
        _save(out, mask.view("uint8") * 255)
    if picture:
        _save(picture, steps_picture(frame, found))
    height, width = mask.shape
    share = float(mask.mean())
    hint = "" if out or picture else " Pass --out or --picture to see them."
    report(
        {"width": width, "height": height, "vessel_share": share},
        as_json,
        f"Vessels cover {share:.1%} of {width} x {height} pixels.{hint}",
    )


def _check_outputs(outputs: list[Path | None], inputs: list[Path], yes: bool) -> None:
    for path in filter(None, outputs):
        if path.suffix.lower() != ".png":
            raise UsageError(f"{path} would be a PNG. End its name in .png.")
        if path.exists() and any(map(path.samefile, inputs)):
            raise UsageError(f"{path} is the picture to be read. Name another file.")
        if outputs.count(path) > 1:
            raise UsageError(f"{path} is named twice. Name another file.")
        if path.exists():
            confirm(f"{path} exists. Overwrite it?", yes)


def _save(path: Path, picture: "Array") -> None:
    from retinagate.evaluation.pictures import png
    from retinagate.storage.files import private_file

    with private_file(path, replace=True) as file:
        file.write(png(picture))
