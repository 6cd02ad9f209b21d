"""A V4L2 camera's controls, such as exposure and focus, under the names that `v4l2-ctl` gives them."""

import difflib
import fcntl
import os
import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from retinagate.config.camera import ControlValue
from retinagate.hardware.camera.feeds import CameraMissing

# From linux/videodev2.h.
_QUERYCTRL, _QUERY = 0xC0445624, struct.Struct("=II32s4iI8x")  # id, type, name, range, step, default, flags
_QUERYMENU, _MENU = 0xC02C5625, struct.Struct("=II32s4x")  # id, index, name
_G_CTRL, _S_CTRL, _VALUE = 0xC008561B, 0xC008561C, struct.Struct("=Ii")  # id, value
_NEXT_CTRL = 0x80000000
_INTEGER, _BOOLEAN, _NAMED_MENU, _INTEGER_MENU = 1, 2, 3, 9
_DISABLED_OR_READ_ONLY = 0x1 | 0x4


@dataclass(frozen=True)
class Control:
    id: int
    name: str
    value: int | None  # None if it can only be written
    default: int
    minimum: int
    maximum: int
    step: int
    choices: dict[str, int]  # of a menu or a switch

    @property
    def allowed(self) -> str:
        if self.choices:
            return ", ".join(f"{number} ({name})" for name, number in self.choices.items())
        return f"{self.minimum} to {self.maximum}" + (f" in steps of {self.step}" if self.step > 1 else "")

    def number_for(self, wanted: ControlValue) -> int:
        """A driver would silently take the nearest value instead."""
        number = self.choices.get(_plain(wanted)) if isinstance(wanted, str) else wanted
        numbers = self.choices.values() or range(self.minimum, self.maximum + 1, max(1, self.step))
        if number is None or number != int(number) or int(number) not in numbers:
            raise CameraMissing(f"its control {self.name} takes {self.allowed}, not {wanted!r}")
        return int(number)


@contextmanager
def opened_node(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def read_controls(descriptor: int) -> Iterator[Control]:
    id = 0
    while True:
        try:
            answer = fcntl.ioctl(descriptor, _QUERYCTRL, _QUERY.pack(id | _NEXT_CTRL, 0, b"", 0, 0, 0, 0, 0))
        except OSError:  # past the last
            return
        id, kind, name, minimum, maximum, step, default, flags = _QUERY.unpack(answer)
        if kind in (_INTEGER, _BOOLEAN, _NAMED_MENU, _INTEGER_MENU) and not flags & _DISABLED_OR_READ_ONLY:
            value = None
            with suppress(OSError):
                value = _VALUE.unpack(fcntl.ioctl(descriptor, _G_CTRL, _VALUE.pack(id, 0)))[1]
            choices = dict(_choices(descriptor, id, kind, range(minimum, maximum + 1)))
            yield Control(id, _name(name), value, default, minimum, maximum, step, choices)


def set_controls(path: Path, wanted: Mapping[str, ControlValue]) -> None:
    with opened_node(path) as descriptor:
        controls = {control.name: control for control in read_controls(descriptor)}
        for name in sorted(wanted.keys() - controls.keys()):
            near = difflib.get_close_matches(name, controls, n=1)
            hint = f"did you mean {near[0]}?" if near else "see `retinagate camera list`"
            raise CameraMissing(f"it has no control {name}; {hint}")
        settings = [(controls[name], controls[name].number_for(value)) for name, value in wanted.items()]
        # Modes first: an exposure time is refused while the exposure is automatic.
        for control, number in sorted(settings, key=lambda setting: not setting[0].choices):
            try:
                fcntl.ioctl(descriptor, _S_CTRL, _VALUE.pack(control.id, number))
            except OSError as error:
                raise CameraMissing(
                    f"it refuses {control.name} = {number} ({error.strerror}). "
                    "If an automatic mode governs that control, switch it off in [camera.controls]"
                ) from None


def _choices(descriptor: int, id: int, kind: int, indexes: range) -> Iterator[tuple[str, int]]:
    if kind == _BOOLEAN:
        yield from (("off", 0), ("on", 1))
    elif kind != _INTEGER:
        for index in indexes:
            with suppress(OSError):  # a menu may have gaps
                item = _MENU.unpack(fcntl.ioctl(descriptor, _QUERYMENU, _MENU.pack(id, index, b"")))[2]
                yield _name(item) if kind == _NAMED_MENU else str(struct.unpack_from("=q", item)[0]), index


def _name(field: bytes) -> str:
    return _plain(field.partition(b"\0")[0].decode(errors="replace"))


def _plain(name: str) -> str:
    return "_".join(re.findall(r"[a-z0-9]+", name.lower()))
