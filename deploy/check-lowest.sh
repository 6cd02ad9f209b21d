#!/bin/sh
# Installs the lowest versions that pyproject.toml allows, extras included, and runs the program on them.
# Needs uv, and reaches the package index.
set -eu
cd "$(dirname "$0")/.."
uv=${UV:-uv}
bin=$PWD/.venv-lowest/bin
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# The oldest wheels exist only for the oldest Python.
"$uv" venv --quiet --clear --python 3.11 .venv-lowest
"$uv" pip install --quiet --python .venv-lowest --resolution lowest-direct --editable '.[demo,dicom,panel,train]'

"$bin/python" - "$scratch" <<'PYTHON'
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import cv2
from packaging.requirements import Requirement
from packaging.version import Version

from retinagate import Gallery, extract
from retinagate.evaluation.simulation import recapture, sample_eye

# The resolver silently takes a later version if another package rules the lowest out, which leaves the bound untried.
project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
extras = [line for extra, lines in project["optional-dependencies"].items() if extra != "dev" for line in lines]
for wanted in map(Requirement, project["dependencies"] + extras):
    for bound in wanted.specifier:
        if bound.operator == ">=" and Version(found := version(wanted.name)) != Version(bound.version):
            sys.exit(f"pyproject.toml allows {wanted}, but the lowest that installs is {found}. Raise the bound.")

# The demo's gallery is so small that it is searched without the index.
gallery = Gallery()
for eye in range(8):
    gallery.add(eye, extract(sample_eye(eye)))
hit = gallery.identify(extract(recapture(sample_eye(3), 1)))
assert hit and hit.id == 3, hit

scratch = Path(sys.argv[1])
for person in range(2):
    (folder := scratch / f"eyes/{person}/left").mkdir(parents=True)
    for seed in range(2):
        cv2.imwrite(str(folder / f"{seed}.png"), recapture(sample_eye(person), seed)[..., ::-1])
video = cv2.VideoWriter(str(scratch / "eye.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 5, sample_eye().shape[1::-1])
for seed in range(10):
    video.write(recapture(sample_eye(), seed)[..., ::-1].copy())
video.release()
PYTHON

"$bin/retinagate" --help >/dev/null
"$bin/retinagate" enroll --help >/dev/null
"$bin/retinagate" demo
# The demo reads a spool. A video goes through OpenCV's capture, as a camera does.
"$bin/retinagate" init --dir "$scratch/door" --source "replay:$scratch/eye.avi" >/dev/null
"$bin/retinagate" --config "$scratch/door/retinagate.toml" enroll Ada --consent --captures 1
"$bin/retinagate" evaluate "$scratch/eyes" --out "$scratch/evaluation"
"$bin/python" -c 'import retinagate.hardware.camera.stream, pydicom.pixels, skl2onnx, sklearn.discriminant_analysis'
"$bin/python" -c 'import openpyxl, serial, retinagate.console.server, retinagate.control.calls.operators, retinagate.hardware.osdp.panel'
echo "The lowest versions work."
