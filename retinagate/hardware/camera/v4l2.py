"""The V4L2 cameras that are plugged in, their modes and controls. Asking does not disturb one in use."""

import fcntl
import itertools
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from retinagate.hardware.camera.v4l2_controls import Control, opened_node, read_controls

DEVICES = Path("/dev")

# From linux/videodev2.h, with the fields that are not needed as padding.
_QUERYCAP, _CAPABILITY = 0x80685600, struct.Struct("=16x32s40xI12x")  # card, device_caps
_ENUM_FMT, _FORMAT = 0xC0405602, struct.Struct("=II36x4s16x")  # index, type, pixelformat
_ENUM_FRAMESIZES, _SIZE = 0xC02C564A, struct.Struct("=I4sI6I8x")  # index, pixel_format, type, size or range
_VIDEO_CAPTURE = _DISCRETE = 1


@dataclass(frozen=True)
class VideoDevice:
    source: str  # the most lasting of its names
    device: str
    name: str
    modes: dict[str, list[str]]  # pixel format: sizes
    controls: list[Control] = field(default_factory=list)
    problem: str | None = None


def list_cameras() -> list[VideoDevice]:
    """A USB camera also has a node for metadata, which is left out."""
    links = [*sorted(DEVICES.glob("v4l/by-path/*")), *sorted(DEVICES.glob("v4l/by-id/*"))]
    lasting = {link.resolve(): link for link in links}
    cameras = []
    for node in sorted(DEVICES.glob("video[0-9]*")):
        names = str(lasting.get(node, node)), str(node)
        try:
            with opened_node(node) as descriptor:
                card, abilities = _CAPABILITY.unpack(
                    fcntl.ioctl(descriptor, _QUERYCAP, bytes(_CAPABILITY.size))
                )
                if abilities & _VIDEO_CAPTURE:
                    name = card.partition(b"\0")[0].decode(errors="replace")
                    modes, controls = dict(_modes(descriptor)), list(read_controls(descriptor))
                    cameras.append(VideoDevice(*names, name, modes, controls))
        except OSError as error:
            cameras.append(VideoDevice(*names, "", {}, problem=error.strerror))
    return cameras


def _modes(descriptor: int) -> Iterator[tuple[str, list[str]]]:
    for format_entry in _entries(descriptor, _ENUM_FMT, _FORMAT.pack(0, _VIDEO_CAPTURE, b"")):
        code = _FORMAT.unpack(format_entry)[2]
        sizes = _entries(descriptor, _ENUM_FRAMESIZES, _SIZE.pack(0, code, *[0] * 7))
        yield code.decode("latin-1").strip(), [_describe_size(entry) for entry in sizes]


def _describe_size(entry: bytes) -> str:
    _, _, kind, *size = _SIZE.unpack(entry)
    return f"{size[0]}x{size[1]}" if kind == _DISCRETE else f"{size[0]}x{size[3]} to {size[1]}x{size[4]}"


def _entries(descriptor: int, request: int, question: bytes) -> Iterator[bytes]:
    """Each question starts with an index, and the driver refuses the one past the last."""
    for index in itertools.count():
        try:
            yield fcntl.ioctl(descriptor, request, struct.pack("=I", index) + question[4:])
        except OSError:
            return
