"""The program that pam_exec runs. Exit status 0 is a match; after any other, PAM asks for the password.

It is started by `retinagate-pam`, which clears the environment. Its options come from the PAM line.
"""

import argparse
import os
import signal
import stat
import sys
from pathlib import Path

from retinagate.control.client import call_daemon
from retinagate.errors import RetinagateError
from retinagate.terminal.account import may_be_locked
from retinagate.terminal.remote import may_be_remote

GRACE = 2.0  # s past the daemon's own deadline


def authenticate(socket: Path, timeout: float) -> bool:
    account, service = os.environ.get("PAM_USER"), os.environ.get("PAM_SERVICE")
    if os.environ.get("PAM_TYPE") != "auth" or not account or not service:
        return False
    if may_be_remote(os.environ.get("PAM_RHOST", ""), os.environ.get("PAM_RUSER", "")):
        return False
    if may_be_locked(account):
        return False
    if not socket.is_absolute() or socket.parent.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        return False  # somebody else could answer in the daemon's place
    question = {"account": account, "service": service, "timeout": timeout}
    answer = call_daemon(socket, "terminal.login", question, say=lambda text: print(text, flush=True))
    if not answer["match"] and "message" in answer:
        print(answer["message"])
    return answer["match"] is True


def _give_up_after(seconds: float) -> None:
    """pam_exec would wait for ever. The caller may have blocked the signal."""
    signal.signal(signal.SIGALRM, lambda *_: os._exit(1))
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    signal.setitimer(signal.ITIMER_REAL, seconds)


def main() -> int:
    parser = argparse.ArgumentParser("retinagate-pam", add_help=False)  # --help would exit with 0
    parser.add_argument("--socket", type=Path, default=Path("/run/retinagate/control.sock"))
    parser.add_argument("--timeout", type=int, default=10, choices=range(1, 31), metavar="SECONDS")
    options = parser.parse_args()
    _give_up_after(options.timeout + GRACE)
    try:
        return 0 if authenticate(options.socket, options.timeout) else 1
    except (RetinagateError, OSError, KeyboardInterrupt):
        return 1


if __name__ == "__main__":
    sys.exit(main())
