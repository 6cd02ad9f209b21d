"""V4L2 and CSI cameras, faked at the edge: the ioctls, OpenCV's capture and the program rpicam-vid."""

import errno
import fcntl
import itertools
import json
import os
import struct
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from retinagate.cli.camera import app
from retinagate.config.loading import parse_config
from retinagate.errors import UsageError
from retinagate.hardware.camera import libcamera, v4l2
from tests.support import eyes
from tests.support.waiting import wait_until

EXPOSURE_MODE, EXPOSURE, AUTOFOCUS = 0x9A0901, 0x9A0902, 0x9A090C
CONTROLS = {  # type, name, minimum, maximum, step, default, flags
    0x9A0001: (6, b"Camera Controls", 0, 0, 0, 0, 0x44),
    EXPOSURE_MODE: (3, b"Auto Exposure", 0, 3, 1, 3, 0),
    EXPOSURE: (1, b"Exposure Time, Absolute", 2, 2000, 2, 250, 0x10),
    AUTOFOCUS: (2, b"Focus, Automatic Continuous", 0, 1, 1, 1, 0),
    0x9A0910: (2, b"Privacy", 0, 1, 1, 0, 0x4),
}
MENU = {1: b"Manual Mode", 3: b"Aperture Priority Mode"}


class UsbCamera:
    """It forgets its controls at each opening. `buffers` gives what each read returns or raises."""

    def __init__(self, node):
        self.node, self.openings, self.settings = node, 0, {}
        self.values = {id: control[5] for id, control in CONTROLS.items()}
        self.buffers = (eyes.jpeg(eyes.blank() + level % 200) for level in itertools.count())

    def __call__(self, *_):
        self.openings += 1
        self.values = {id: control[5] for id, control in CONTROLS.items()}
        return self

    def isOpened(self):
        return True

    def release(self):
        pass

    def set(self, key, value):
        self.settings[key] = value

    def get(self, key):
        return self.settings[key]

    def read(self):
        time.sleep(0.02)
        buffer = next(self.buffers, None)
        if isinstance(buffer, Exception):
            raise buffer
        assert self.settings[cv2.CAP_PROP_CONVERT_RGB] == 0
        return (False, None) if buffer is None else (True, np.frombuffer(buffer, np.uint8)[None])

    def ioctl(self, _, request, question):
        assert request >> 16 & 0x3FFF == len(question)
        first, second = struct.unpack_from("=Ii", question)
        match request & 0xFF:
            case 0:
                return struct.pack("=16x32s40xI12x", b"Fundus", 1)
            case 36 if later := [id for id in CONTROLS if id > first & 0x7FFFFFFF]:
                return struct.pack("=II32s4iI8x", later[0], *CONTROLS[later[0]])
            case 37 if second in MENU:
                return struct.pack("=II32s4x", first, second, MENU[second])
            case 27:
                return struct.pack("=Ii", first, self.values[first])
            case 28 if first == EXPOSURE and self.values[EXPOSURE_MODE] != 1:
                raise OSError(errno.EACCES, "Permission denied")
            case 28:
                self.values[first] = second
                return question
        raise OSError(errno.EINVAL, "Invalid argument")


@pytest.fixture
def usb(tmp_path, monkeypatch):
    camera = UsbCamera(tmp_path / "video0")
    camera.node.touch()
    monkeypatch.setattr(v4l2, "DEVICES", tmp_path)
    monkeypatch.setattr(fcntl, "ioctl", camera.ioctl)
    monkeypatch.setattr(cv2, "VideoCapture", camera)
    return camera


def camera_config(lines, source="/dev/video0"):
    return parse_config(f'device_id = "door"\n[camera]\nsource = "{source}"\n{lines}', Path("/")).camera


def test_controls_are_set_at_each_opening_and_modes_first(start, usb):
    controls = {
        "exposure_time_absolute": 120,
        "Auto_Exposure": "Manual Mode",
        "focus_automatic_continuous": False,
    }
    camera, more = start(str(usb.node), controls=controls), usb.buffers
    for opening in (1, 2):
        wait_until(lambda: camera.health().state == "ok")
        assert usb.openings >= opening
        assert [usb.values[id] for id in (EXPOSURE_MODE, EXPOSURE, AUTOFOCUS)] == [1, 120, 0]
        usb.buffers = iter(())
        wait_until(lambda: camera.health().problem)
        usb.buffers = more


@pytest.mark.parametrize(
    ("controls", "cause"),
    [
        ({"exposure_absolute": 100}, "did you mean exposure_time_absolute?"),
        ({"privacy": 1}, "no control privacy"),
        ({"exposure_time_absolute": 5000}, "2 to 2000 in steps of 2, not 5000"),
        ({"exposure_time_absolute": 100.5}, "not 100.5"),
        ({"auto_exposure": 2}, "1 (manual_mode), 3 (aperture_priority_mode), not 2"),
        ({"exposure_time_absolute": 100}, "automatic mode"),
    ],
)
def test_a_control_that_cannot_be_set_is_a_fault_that_names_it(start, usb, controls, cause):
    camera = start(str(usb.node), controls=controls)
    assert cause in wait_until(lambda: camera.health().problem)
    assert camera.next_frame(0) is None


def test_the_listed_controls_can_be_pasted_into_the_config(usb):
    listing = CliRunner().invoke(app, ["list"]).stdout
    controls = camera_config(listing[listing.index("[camera.controls]") :]).controls
    assert controls == {"auto_exposure": 3, "exposure_time_absolute": 250, "focus_automatic_continuous": 1}


@pytest.mark.parametrize("empty", [b"", None, cv2.error("empty")])
def test_one_empty_buffer_is_no_fault(start, usb, empty):
    usb.buffers = itertools.chain(itertools.islice(usb.buffers, 2), [empty], usb.buffers)
    camera = start(str(usb.node))
    wait_until(lambda: (frame := camera.next_frame(1)) and frame.image.mean() > 4)
    assert (usb.openings, camera.health().problem) == (1, None)


def test_a_node_that_never_delivers_points_to_libcamera(start, usb):
    usb.buffers = iter(())
    camera = start(str(usb.node))
    assert "libcamera:0" in wait_until(lambda: camera.health().problem)


RPICAM_VID = """
import json, os, sys, time
from pathlib import Path
if "--list-cameras" in sys.argv:
    print("Available cameras\\n-----------------")
    for number in range(2):
        print(f"{number} : imx219 [3280x2464 10-bit RGGB] (/base/soc/i2c0mux/i2c@{number}/imx219@10)")
        print("    Modes: 'SRGGB10_CSI2P' : 640x480 [206.65 fps - (1000, 752)/1280x960 crop]")
        print("                             1920x1080 [47.57 fps - (680, 692)/1920x1080 crop]")
    sys.exit()
here = Path(__file__).parent
(here / "started").write_text(json.dumps([os.getpid(), sys.argv[1:]]))
if "--camera=1" in sys.argv:
    sys.exit("ERROR: *** selected camera is not available ***")
while True:
    sys.stdout.buffer.write((here / "frame").read_bytes())
    sys.stdout.flush()
    time.sleep(99 if "--camera=2" in sys.argv else 0.05)
"""


@pytest.fixture
def rpicam(tmp_path, monkeypatch):
    """Gives the picture that the fake program sends."""
    (program := tmp_path / "rpicam-vid").write_text(f"#!{sys.executable}{RPICAM_VID}")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    image = cv2.resize(eyes.capture(0), (640, 480))
    (tmp_path / "frame").write_bytes(cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420).tobytes())
    return image


def test_a_csi_camera_delivers_with_its_controls_and_its_program_ends_with_it(start, rpicam, tmp_path):
    camera = start("libcamera:0", width=640, height=480, controls={"lens-position": 2.5, "ev": -1})
    assert cv2.PSNR(wait_until(lambda: camera.next_frame(1)).image, rpicam) > 32
    pid, arguments = json.loads((tmp_path / "started").read_text())
    assert {"--width=640", "--height=480", "--codec=yuv420", "--lens-position=2.5", "--ev=-1"} <= set(
        arguments
    )
    camera.stop()
    wait_until(lambda: not os.access(f"/proc/{pid}", os.F_OK))


@pytest.mark.parametrize(("number", "cause"), [(1, "selected camera is not available"), (2, "cable")])
def test_a_csi_camera_that_fails_says_why(start, rpicam, monkeypatch, number, cause):
    monkeypatch.setattr(libcamera, "READ_TIMEOUT", 0.2)
    camera = start(f"libcamera:{number}", width=640, height=480)
    wait_until(lambda: cause in (camera.health().problem or ""))


def test_a_missing_program_is_named(start, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    camera = start("libcamera:0")
    assert "apt install rpicam-apps" in wait_until(lambda: camera.health().problem)


def test_csi_cameras_are_listed(rpicam):
    found = [(each.source, each.name, each.modes) for each in libcamera.list_csi_cameras()]
    assert found == [(f"libcamera:{n}", "imx219", {"Sensor": ["640x480", "1920x1080"]}) for n in (0, 1)]


@pytest.mark.parametrize(
    ("source", "lines", "cause"),
    [
        ("libcamera:0", "width = 1000", "multiple of 128"),
        ("libcamera:0", 'controls = { output = "/tmp/eyes" }', "no control output"),
        ("libcamera:first", "", "libcamera:NUMBER"),
        ("rtsp://camera.example", "controls = { gain = 1 }", "no effect"),
        ("rtsp://camera.example", 'ca_file = "ca.pem"', "no effect"),
        ("rtsp://u:a b@camera.example", "", "%20"),
        ("/dev/video0", "controls = { gain = [1] }", "gain must be a number"),
        ("/dev/video0", "controls = { gain = nan }", "finite"),
        ("/dev/video0", "rotate = 45", "0, 90, 180 or 270"),
        ("/dev/video0", 'aspect = "16:0"', "width:height"),
        ("/dev/video0", 'aspect = "100:1"', "width:height"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(source, lines, cause):
    with pytest.raises(UsageError, match=cause):
        camera_config(lines, source)
