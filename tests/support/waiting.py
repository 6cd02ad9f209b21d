import itertools
import os
import socket
import time

DEADLINE = 60  # seconds; generous, since tests never judge speed

_first_port = 10_000 + os.getpid() % 200 * 100
_ports = itertools.cycle(range(_first_port, _first_port + 100))


def wait_until(condition, what="the condition", timeout=DEADLINE):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(0.02)
    return value


def free_port():
    """From this process's own block, below the ports that the kernel hands out, so it stays free."""
    return next(port for port in _ports if not is_listening(port))


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
