"""`evaluate` and `train`: the matcher on a folder of pictures. They need no config."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from retinagate.cli.options import Json
from retinagate.cli.output import counted, fields, report, tell
from retinagate.errors import UsageError
from retinagate.text import write_csv

if TYPE_CHECKING:
    from retinagate.evaluation.dataset import CaptureFile

app = typer.Typer()

Folder = Annotated[Path, typer.Argument(help="Laid out as <person>/<eye>/<capture>.", show_default=False)]


@app.command()
def evaluate(
    folder: Folder,
    out: Annotated[
        Path, typer.Option(file_okay=False, help="The folder for scores.csv and report.html.")
    ] = Path("evaluation"),
    impostors: Annotated[
        int, typer.Option(min=1, help="Sample about this many impostor pairs, if there are more.")
    ] = 250_000,
    model: Annotated[
        Path | None, typer.Option(help="A folder from `train`, in place of the shipped model.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Measure recognition on your own pictures, or segmentation on a folder of images/ and labels/."""
    with _extra("evaluate"):
        from retinagate.evaluation.report import identity_report, labelled, vessel_report
        from retinagate.evaluation.trial import identify_open_set, run_trial
        from retinagate.evaluation.vessel_sets import is_vessel_set, score_vessel_set
        from retinagate.evaluation.workers import Workers
        from retinagate.recognition.model import SHIPPED, load_model

    model = model or SHIPPED
    loaded = load_model(model)
    captures = None if is_vessel_set(folder) else _captures(folder)
    _write(out, {})  # so that a bad --out fails before the work
    with Workers() as workers:
        if captures is None:
            result = vessel_report(folder, score_vessel_set(folder, workers))
        else:
            trial = run_trial(captures, workers, impostors=impostors, model=model)
            result = identity_report(folder, trial, identify_open_set(trial, model), loaded)
    scores = io.StringIO()
    write_csv(scores, result.rows)
    _write(out, {"scores.csv": scores.getvalue().encode(), "report.html": result.html})
    figures = {key: asdict(value) if is_dataclass(value) else value for key, value in result.figures.items()}  # type: ignore[arg-type]
    report(
        figures,
        as_json,
        [*result.verdict, *fields(labelled(result.figures)), f"Wrote report.html and scores.csv in {out}"],
    )


@app.command()
def train(
    folder: Folder,
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder for the model.")] = Path("model"),
    credits: Annotated[
        typer.FileText | None,
        typer.Option(encoding="utf-8-sig", help="A text file that credits the data, a line to a set."),
    ] = None,
    networks: Annotated[
        Path | None, typer.Option(help="A folder with the two networks, in place of the shipped ones.")
    ] = None,
    keep_index: Annotated[
        bool,
        typer.Option("--keep-index", help="Keep the shipped quantiser, so stored index codes stay valid."),
    ] = False,
    as_json: Json = False,
) -> None:
    """Fit a model to your own pictures."""
    with _extra("train"):
        from retinagate.evaluation.workers import Workers
        from retinagate.recognition.model import MANIFEST, Networks, shipped_model
        from retinagate.training import lda

    captures = _captures(folder)
    lines = [line.strip() for line in credits or () if line.strip()]
    _write(out, {})
    used = Networks.read(networks) if networks else shipped_model().networks
    quantiser = shipped_model().quantiser if keep_index else None
    with Workers() as workers:
        files = lda.train(captures, used, quantiser, lines, workers)
    for name, data in files.items():  # not private: a daemon under another user reads them
        (out / name).write_bytes(data)
    manifest = json.loads(files[MANIFEST])
    counts = {
        name.replace("_", " ").capitalize(): f"{count:,}" for name, count in manifest["trained_on"].items()
    }
    report(manifest, as_json, [*fields(counts), f"ONNX and scikit-learn agree. Wrote the model in {out}"])


def _captures(folder: Path) -> list["CaptureFile"]:
    from retinagate.evaluation.dataset import find_captures, unsupported_files

    if skipped := unsupported_files(folder):
        kinds = ", ".join(sorted({path.suffix.lower() or "no suffix" for path in skipped}))
        files = counted(len(skipped), "file")
        tell(f"Skipping {files} of an unsupported kind ({kinds}), such as {skipped[0]}.")
    return find_captures(folder)


@contextmanager
def _extra(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(
            f"`{name}` needs {error.name}. In the checkout, run: pip install '.[{name}]'"
        ) from error


def _write(folder: Path, files: dict[str, bytes]) -> None:
    from retinagate.storage.files import private_file

    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        with private_file(folder / name, replace=True) as file:
            file.write(data)
