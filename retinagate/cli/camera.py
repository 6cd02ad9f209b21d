"""`camera`: finding, aiming and sampling the camera."""

import os
import time
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from retinagate.cli.connection import ask
from retinagate.cli.options import Json
from retinagate.cli.output import counted, report
from retinagate.control.protocol import MAX_FILES
from retinagate.errors import UnusableImage, UsageError

app = typer.Typer(name="camera", help="Find, aim and sample the camera.", no_args_is_help=True)

Seconds = Annotated[float, typer.Option(min=0.1, max=600, help="How long to hold the camera at most.")]


@app.command("list")
def list_(as_json: Json = False) -> None:
    """Show the cameras that are plugged in, with the name for the config, their modes and controls."""
    from retinagate.hardware.camera.libcamera import list_csi_cameras
    from retinagate.hardware.camera.v4l2 import list_cameras

    cameras, lines = [*list_csi_cameras(), *list_cameras()], []
    for camera in cameras:
        lines += [f"{camera.name or camera.problem} ({camera.device})", f'  source = "{camera.source}"']
        lines += [f"  {code}: {', '.join(sizes)}" for code, sizes in camera.modes.items()]
        lines += ["  [camera.controls]"] if camera.controls else []
        for each in camera.controls:
            value = each.default if each.value is None else each.value
            lines.append(f"  {each.name} = {value}  # {each.allowed}; default {each.default}")
    report([asdict(camera) for camera in cameras], as_json, lines or "No V4L2 or CSI camera is plugged in.")


@app.command()
def check(seconds: Seconds = 30, as_json: Json = False) -> None:
    """Show focus, exposure, any refusal and a wrong mounting, live. Meanwhile the door decides nothing."""
    result = ask("camera.check", seconds=seconds)
    usable = sum(not reading["refusal"] for reading in result["readings"])
    lines = [f"Usable: {usable} of {counted(len(result['readings']), 'picture')}."]
    if result["matching_mounting"]:
        lines.append(result["mounting_advice"] or "An enrolled eye matches with these settings.")
    report(result, as_json, lines)
    if not usable:
        raise typer.Exit(UnusableImage.exit_status)


@app.command()
def capture(
    folder: Annotated[Path, typer.Argument(help="For `evaluate`, name it SET/PERSON/EYE.")],
    count: Annotated[int, typer.Option(min=1, max=MAX_FILES, help="How many pictures.")] = 5,
    seconds: Seconds = 60,
    as_json: Json = False,
) -> None:
    """Save pictures of an eye as PNG files, unencrypted. Nothing else ever writes one."""
    stamp = f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{os.getpid()}"
    paths = [folder / f"{stamp}-{number:02}.png" for number in range(1, count + 1)]
    with ExitStack() as opened:
        files = []
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            for path in paths:
                files.append(opened.enter_context(open(path, "xb", opener=partial(os.open, mode=0o600))))
                opened.callback(_remove_if_empty, path)
        except OSError as error:
            raise UsageError(f"Cannot write in {folder}: {error.strerror}.") from None
        ask("camera.capture", files=files, seconds=seconds)
    warning = "Such pictures are biometric and health data: delete them when they have served."
    report(
        {"saved": list(map(str, paths))},
        as_json,
        [f"Saved {counted(count, 'picture')} in {folder}.", warning],
    )


def _remove_if_empty(path: Path) -> None:
    if not path.stat().st_size:
        path.unlink()
