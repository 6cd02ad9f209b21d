"""Whether a login may come from afar. Whoever sits at the camera must never vouch for one that does."""

import ctypes
import os
import pwd
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

REMOTE_SERVERS = (b"sshd", b"dropbear", b"mosh-server", b"in.telnetd", b"telnetd", b"xrdp", b"tailscaled")
# These type into the local desktop, so they are no login's ancestors. The first is Raspberry Pi Connect.
SCREEN_SHARERS = (b"rpi-connect", b"wayvnc", b"x11vnc", b"vncserver-x11", b"gnome-remote-de", b"krfb")
PROCESSES = Path("/proc")
REMOTE_MARKS = (b"SSH_CONNECTION=", b"SSH_CLIENT=")
NO_LOGIN = 2**32 - 1  # the kernel's loginuid of a process that no login started
ANY_STATE = -1  # also a closed session, whose programs may run on


def may_be_remote(remote_host: str, asking_user: str) -> bool:
    """sudo inside an SSH login names no remote host, so the process's origin is looked at too."""
    return (
        bool(remote_host)
        or any(map(_serves_remote_login, _ancestors()))
        or any(map(_shares_the_screen, PROCESSES.glob("[0-9]*")))
        or _logind_has_remote_session(_callers(asking_user))
    )


def _ancestors() -> Iterator[Path]:
    process = os.getppid()
    while process > 1:
        folder = Path(f"/proc/{process}")
        yield folder
        try:
            process = int((folder / "stat").read_bytes().rpartition(b")")[2].split()[1])
        except OSError:  # hidden from a caller that is not root
            return


def _serves_remote_login(process: Path) -> bool:
    with suppress(OSError):
        return (process / "comm").read_bytes().startswith(REMOTE_SERVERS) or any(
            variable.startswith(REMOTE_MARKS) for variable in (process / "environ").read_bytes().split(b"\0")
        )
    return False


def _shares_the_screen(process: Path) -> bool:
    with suppress(OSError):
        return (process / "comm").read_bytes().startswith(SCREEN_SHARERS)
    return False


def _callers(asking_user: str) -> set[int]:
    users = {os.getuid()} - {0}
    with suppress(OSError):
        users |= {int(Path("/proc/self/loginuid").read_text())} - {NO_LOGIN}
    with suppress(KeyError):
        users.add(pwd.getpwnam(asking_user).pw_uid)
    return users


def _logind_has_remote_session(users: set[int]) -> bool:
    """Any session of theirs counts: a remote one can type into a local tmux, or start a user service."""
    logind = ctypes.CDLL("libsystemd.so.0")
    owner = ctypes.c_uint()
    if logind.sd_pid_get_owner_uid(0, ctypes.byref(owner)) >= 0:
        users = users | {owner.value}
    for user in users:
        sessions = ctypes.POINTER(ctypes.c_char_p)()
        count = logind.sd_uid_get_sessions(ctypes.c_uint(user), ANY_STATE, ctypes.byref(sessions))
        if count < 0 or any(logind.sd_session_is_remote(sessions[index]) != 0 for index in range(count)):
            return True
    return False
