"""The CPU time that an idle 1080p stream costs: python -m benchmarks.camera

The streams come from loopback servers in this process, and are encoded beforehand. Each shows a still scene
with a sensor's noise. The figures are shares of one core, so other work on the machine changes them little.
"""

import argparse
import itertools
import os
import tempfile
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from skimage import data

from retinagate.config.camera import CameraConfig
from retinagate.hardware.camera.idle import LINGER
from retinagate.hardware.camera.sources import started_camera
from tests.hardware.network_cameras import Mjpeg, Rtsp, Snapshots, h264
from tests.support.box import Box
from tests.support.waiting import wait_until

SIZE = (1920, 1080)
NOISE = 3  # standard deviation, in 255ths of white
KEY_FRAME_EVERY = 30
BITS_A_FRAME = 133_333  # of H.264: 4 Mbit/s at 30 fps


def views(scene):
    room = cv2.resize(data.coffee(), SIZE, interpolation=cv2.INTER_CUBIC)
    still = room if scene == "lit room" else np.full_like(room, 8)
    grain = np.random.default_rng(0).normal(0, NOISE, (SIZE[1] * 2, SIZE[0], 1)).astype(np.int16).repeat(3, 2)
    for number in range(KEY_FRAME_EVERY):
        yield cv2.add(still, grain[31 * number :][: SIZE[1]], dtype=cv2.CV_8U)


def jpegs(scene, _):
    return [cv2.imencode(".jpg", view, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes() for view in views(scene)]


def high_profile(scene, fps):
    rate = str(BITS_A_FRAME * fps)
    return h264(views(scene), fps, preset="veryfast", b=rate, maxrate=rate, bufsize=rate)


def share(cpu_seconds, seconds, step):
    """Of one core, in per cent, while `step` is repeated."""
    began, before = time.monotonic(), cpu_seconds()
    while time.monotonic() < began + seconds:
        step()
    return 100 * (cpu_seconds() - before) / (time.monotonic() - began)


def every_frame(url, seconds):
    """For comparison: OpenCV decoding and converting each frame."""
    capture = cv2.VideoCapture(url, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    share(time.thread_time, 1, capture.read)  # what it buffered while opening
    found = share(time.thread_time, seconds, capture.read)
    capture.release()
    return found


def camera_thread(url, seconds):
    with started_camera(CameraConfig(source=url)) as camera:
        wait_until(lambda: camera.next_frame(1))
        time.sleep(LINGER + 2)
        clock = time.pthread_getcpuclockid(camera._thread.ident)
        found = share(partial(time.clock_gettime, clock), seconds, partial(camera.next_frame, 0.1))
        assert camera.health().state == "ok", camera.health()
    return found


def whole_daemon(url, seconds):
    def cpu_seconds():
        fields = Path(f"/proc/{box.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    with tempfile.TemporaryDirectory() as folder:
        box = Box(folder, source=url).start()
        try:
            time.sleep(LINGER + 6)  # until the door, too, takes the scene for empty
            found = share(cpu_seconds, seconds, partial(time.sleep, 0.1))
            assert box.status()["camera"]["state"] == "ok"
        finally:
            box.kill()
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=8, help="for each figure")
    seconds = parser.parse_args().seconds
    print("| Stream | Scene | Mbit/s | Decoding every frame | The camera's thread | The whole daemon |")
    for name, kind, encode, fps in (
        ("Motion JPEG", Mjpeg, jpegs, 30),
        ("H.264", Rtsp, high_profile, 30),
        ("H.264", Rtsp, high_profile, 10),
        ("One JPEG at a time", Snapshots, jpegs, 10),
    ):
        for scene in ("dark", "lit room"):
            frames, figures = encode(scene, fps), []
            for measure in (every_frame, camera_thread, whole_daemon):
                server = kind(itertools.cycle(frames), fps=fps)
                is_moot = measure is every_frame and kind is Snapshots
                figures.append("" if is_moot else f"{measure(server.url, seconds):.1f} %")
                server.close()
            rate = 8e-6 * fps * np.mean(list(map(len, frames)))
            print(f"| {name}, {fps} fps | {scene} | {rate:.1f} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
