"""systemd runs this module after the service has ended, however it ended."""

import sys

from retinagate.config.loading import load_config
from retinagate.errors import RetinagateError
from retinagate.hardware.gpio.chip import find_chip
from retinagate.hardware.gpio.relay import force_release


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
