"""Raspberry Pi CSI cameras, through libcamera's program `rpicam-vid`. V4L2 alone reads nothing from them."""

import os
import re
import select
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from typing import IO

import cv2
import numpy as np

from retinagate.config.camera import CameraConfig
from retinagate.hardware.camera.feeds import FIRST_PICTURE, READ_TIMEOUT, CameraMissing, Feed
from retinagate.hardware.camera.picture import PREVIEW, Picture
from retinagate.hardware.camera.v4l2 import VideoDevice
from retinagate.recognition.picture.images import Array, thumbnail

PROGRAM = "rpicam-vid"


def read_libcamera(config: CameraConfig) -> Feed:
    if not shutil.which(PROGRAM):
        raise CameraMissing(f"{PROGRAM} is not installed (apt install rpicam-apps-lite)")
    quiet = {**os.environ, "LIBCAMERA_LOG_LEVELS": "*:ERROR"}
    with (
        tempfile.TemporaryFile() as complaints,
        subprocess.Popen(
            _command(config),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=complaints,
            bufsize=0,
            env=quiet,
        ) as process,
    ):
        assert process.stdout
        try:
            yield from _pictures(process.stdout, config.width, config.height)
        finally:
            process.kill()
        complaints.seek(0)
        if said := complaints.read().decode(errors="replace").strip():
            raise CameraMissing(f"{PROGRAM} says {said.splitlines()[-1][:200]!r}")


def list_csi_cameras() -> list[VideoDevice]:
    if not shutil.which(PROGRAM):
        return []
    try:
        done = subprocess.run(
            [PROGRAM, "--list-cameras"], capture_output=True, text=True, timeout=FIRST_PICTURE
        )
    except subprocess.TimeoutExpired:
        return [VideoDevice("libcamera:0", PROGRAM, "", {}, problem="It does not answer")]
    cameras = []
    for entry in re.split(r"(?m)^(?=\d+ : )", done.stdout + done.stderr)[1:]:
        number, _, sensor = entry.split()[:3]
        sizes = list(dict.fromkeys(re.findall(r"(\d+x\d+) +\[", entry)))
        cameras.append(VideoDevice(f"libcamera:{number}", "CSI", sensor, {"Sensor": sizes}))
    return cameras


def _command(config: CameraConfig) -> list[str]:
    """Uncompressed, since encoding and decoding would cost more than the pipe."""
    options = {
        "camera": config.source.partition(":")[2],
        "width": config.width,
        "height": config.height,
        "codec": "yuv420",
        "timeout": 0,
        "verbose": 0,
        "output": "-",
        **config.controls,
    }
    given = (f"--{name.replace('_', '-')}={value}" for name, value in options.items())
    return [PROGRAM, "--nopreview", "--flush", *given]


def _pictures(pipe: IO[bytes], width: int, height: int) -> Iterator[Picture]:
    patience = FIRST_PICTURE
    while True:
        planes = np.empty((height * 3 // 2, width), np.uint8)
        missing = planes.data.cast("B")
        while missing:
            if not select.select([pipe], [], [], patience)[0]:
                raise CameraMissing("it sends no pictures; check its cable")
            if not (count := os.readv(pipe.fileno(), [missing])):
                return
            missing = missing[count:]
        patience = READ_TIMEOUT
        yield Picture(partial(_to_rgb, planes), partial(thumbnail, planes[:height], PREVIEW))


def _to_rgb(planes: Array) -> Array:
    return cv2.cvtColor(planes, cv2.COLOR_YUV2RGB_I420)
