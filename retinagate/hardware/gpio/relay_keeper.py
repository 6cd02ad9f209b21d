"""A small process that owns the relay's line, so that a pulse ends whatever becomes of the daemon.

Each line on standard input is the monotonic time until which the relay is active, and is answered with
`ok`. At the end of input, which is the daemon's death, the relay is released.
"""

import os
import select
import signal
import sys
import time

from retinagate.hardware.gpio.chip import GpioFault, claim, level, output


def keep(chip: str, line: int, active: str) -> None:
    with claim(chip, {line: output(active)}) as request:
        try:
            until, energised = 0.0, False
            os.write(1, b"ok\n")
            while True:
                timeout = max(0.0, until - time.monotonic()) if energised else None
                asked = bool(select.select([0], [], [], timeout)[0])
                if asked:
                    if not (orders := os.read(0, 4096).split()):
                        return
                    until = float(orders[-1])
                if energised != (time.monotonic() < until):
                    energised = not energised
                    request.set_value(line, level(energised))
                if asked:
                    os.write(1, b"ok\n")
        finally:
            request.set_value(line, level(False))


if __name__ == "__main__":
    for ending in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(ending, lambda *_: sys.exit(0))
    try:
        keep(sys.argv[1], int(sys.argv[2]), sys.argv[3])
    except BrokenPipeError:
        pass
    except (GpioFault, OSError) as error:
        print(error, flush=True)
