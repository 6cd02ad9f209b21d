"""Draws the manual's pictures from the CC0 retina of scikit-image: python docs/pictures/make.py"""

import subprocess
import sys
import tempfile
from pathlib import Path

import cv2

from retinagate.evaluation.dirt import Dirt
from retinagate.evaluation.simulation import recapture, sample_eye

dirt = Dirt("fibres", level=1, seed=1)
captures = {"clean": sample_eye(), "a": dirt(sample_eye()), "b": dirt(recapture(sample_eye(), 3))}
commands = {"compare": ("compare", "a.png", "b.png"), "steps": ("segment", "clean.png")}

with tempfile.TemporaryDirectory() as folder:
    for name, capture in captures.items():
        cv2.imwrite(Path(folder, f"{name}.png"), capture[..., ::-1])
    for name, command in commands.items():
        drawn = Path(folder, f"{name}.png")
        subprocess.run(
            [sys.executable, "-m", "retinagate.cli.main", *command, "--picture", drawn],
            cwd=folder,
            check=True,
        )
        cv2.imwrite(
            Path(__file__).with_name(f"{name}.jpg"), cv2.imread(drawn), [cv2.IMWRITE_JPEG_QUALITY, 75]
        )
