"""Finding a GPIO chip and claiming its lines, through gpiod 2."""

from collections.abc import Mapping
from pathlib import Path

import gpiod
from gpiod.line import Bias, Direction, Value

from retinagate.errors import RetinagateError, failing_as

CONSUMER = "retinagate"
DEVICES = Path("/dev")
_BIASES = {"pull-up": Bias.PULL_UP, "pull-down": Bias.PULL_DOWN, "none": Bias.DISABLED}


class GpioFault(RetinagateError):
    """A chip or line that cannot be used."""


def find_chip(label: str) -> str:
    """The device of the chip with this label: numbers change between kernels. A path stands for itself."""
    if label.startswith("/"):
        return label
    others = []
    for path in sorted(map(str, DEVICES.glob("gpiochip*"))):
        try:
            with gpiod.Chip(path) as chip:
                found = chip.get_info().label
        except OSError as error:
            found = f"{path} ({error.strerror})"
        if found == label:
            return path
        others.append(found)
    raise GpioFault(
        f"No GPIO chip has the label {label!r} (door.chip). Found: {', '.join(others) or 'none'}."
    )


def output(active: str) -> gpiod.LineSettings:
    """Inactive from the moment that it is claimed."""
    return gpiod.LineSettings(
        direction=Direction.OUTPUT, active_low=active == "low", output_value=Value.INACTIVE
    )


def switch(active: str, bias: str) -> gpiod.LineSettings:
    return gpiod.LineSettings(direction=Direction.INPUT, active_low=active == "low", bias=_BIASES[bias])


def claim(chip: str, lines: Mapping[int, gpiod.LineSettings]) -> gpiod.LineRequest:
    try:
        return gpiod.request_lines(chip, config=dict(lines.items()), consumer=CONSUMER)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise GpioFault(f"Cannot claim GPIO line {', '.join(map(str, lines))} of {chip}: {cause}") from None


def level(active: bool) -> Value:
    return Value.ACTIVE if active else Value.INACTIVE


def check_lines(path: str, lines: Mapping[str, int]) -> None:
    """Raises GpioFault unless each line exists and is free or ours. It claims none."""
    with failing_as(GpioFault, f"Cannot open the GPIO chip {path}"), gpiod.Chip(path) as chip:
        count = chip.get_info().num_lines
        for name, line in lines.items():
            if line >= count:
                raise GpioFault(f"door.{name}: {path} has only the lines 0 to {count - 1}.")
            if (info := chip.get_line_info(line)).used and info.consumer != CONSUMER:
                raise GpioFault(f"door.{name}: line {line} is in use by {info.consumer or 'the kernel'}.")
