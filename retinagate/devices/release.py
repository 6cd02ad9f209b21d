"""`python -m retinagate.devices.release`: systemd's last word after the service ends, however it ended."""

import sys

from retinagate.config import load_config
from retinagate.devices.gpio import find_chip
from retinagate.devices.relay import force_release
from retinagate.errors import RetinagateError


def release_outputs() -> None:
    """The relay first; a buzzer or a green lamp must not stay on either."""
    if door := load_config().door:
        chip = find_chip(door.chip)
        for line in door.outputs.values():
            force_release(chip, line)


if __name__ == "__main__":
    try:
        release_outputs()
    except RetinagateError as error:
        sys.exit(str(error))
