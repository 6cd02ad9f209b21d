"""Logins through real PAM. The stack is the documented one, with pam_wrapper's password module after it."""

import getpass
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from retinagate.terminal import remote
from tests.faults.disks import can_mount
from tests.support.waiting import DEADLINE, wait_until

ROOT = Path(__file__).parents[2]
PASSWORD_MODULE = next(Path("/usr/lib").glob("*/pam_wrapper/pam_matrix.so"), None)
ACCOUNT = getpass.getuser()
PROMPT = "Look into the camera"

pytestmark = pytest.mark.skipif(
    not (PASSWORD_MODULE and shutil.which("pamtester") and can_mount()),
    reason="needs pamtester, libpam-wrapper, and root to give each login a shadow file of its own",
)


class Terminal:
    def __init__(self, box, folder):
        self.box, self.folder = box, folder
        # The helper runs the Python beside it. This one puts the environment's in its place.
        self.helper = shutil.copy(ROOT / "deploy/retinagate-pam", folder)
        (folder / "python").write_text(f'#!/bin/sh\nexec {sys.executable} "$@"\n')
        (folder / "python").chmod(0o755)
        (folder / "pam.d").mkdir()
        self.configure("--timeout 30")
        self.set_password("$6$salt$hash")

    def set_password(self, field):
        (self.folder / "shadow").write_text(
            "".join(f"{each}:{field}:20000::::::\n" for each in (ACCOUNT, "nobody"))
        )

    def configure(self, options):
        passwords = self.folder / "passwords"
        passwords.write_text(f"{ACCOUNT}:sesame:desk\nnobody:sesame:desk\n")
        for service in ("desk", "unlisted", "other"):
            (self.folder / "pam.d" / service).write_text(
                f"auth sufficient pam_exec.so quiet stdout {self.helper} "
                f"--socket {self.box.socket} {options}\n"
                f"auth required {PASSWORD_MODULE} passdb={passwords}\n"
            )

    def log_in(self, *, eye=None, password="wrong", service="desk", account=ACCOUNT, options=(), under=()):
        """Returns whether PAM let the person in, and what it said."""
        environment = {
            "PATH": os.environ["PATH"],
            "LD_PRELOAD": "libpam_wrapper.so",
            "PAM_WRAPPER": "1",
            "PAM_WRAPPER_SERVICE_DIR": str(self.folder / "pam.d"),
        }
        screen = self.folder / "screen"
        with screen.open("w") as output:
            command = [*under, "stdbuf", "-oL", "pamtester", *options, service, account, "authenticate"]
            own_shadow = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/shadow && exec "$@"']
            login = subprocess.Popen(
                [*own_shadow, self.folder / "shadow", *command],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env=environment,
            )
        if eye is not None:
            wait_until(lambda: PROMPT in screen.read_text() or "Password" in screen.read_text(), "a prompt")
            if PROMPT in screen.read_text():
                self.box.drop(eye)
        login.communicate(f"{password}\n".encode(), timeout=DEADLINE)
        return login.returncode == 0, screen.read_text()

    def goes_straight_to_the_password(self, **how):
        let_in, said = self.log_in(eye=0, **how)
        return not let_in and PROMPT not in said and self.log_in(password="sesame", **how)[0]


@pytest.fixture
def terminal(make_box, tmp_path):
    if "SSH_CONNECTION" in os.environ:
        pytest.skip("needs a local login: the helper refuses one over SSH")
    box = make_box(settings='[terminal]\nservices = ["desk"]').start()
    box.enroll("ada", 0)
    box.call("users.set_limits", name="ada", limits={"account": ACCOUNT})
    return Terminal(box, tmp_path)


def test_only_the_linked_eye_logs_in_and_no_door_opens(terminal):
    terminal.box.enroll("bob", 1)
    let_in, said = terminal.log_in(eye=0)
    assert let_in and "Password" not in said
    assert not terminal.log_in(eye=1)[0]
    assert terminal.log_in(eye=1, password="sesame")[0]
    terminal.box.call("users.set_enabled", name="ada", enabled=False)
    assert not terminal.log_in(eye=0)[0]
    assert terminal.box.last_decision() is None


def test_the_camera_is_not_used_for_another_service_or_account(terminal):
    terminal.box.enroll("nobody", 1)  # the same name is no link
    assert terminal.goes_straight_to_the_password(account="nobody")
    assert not terminal.log_in(eye=0, service="unlisted")[0]


def test_a_remote_login_never_uses_the_camera(terminal):
    assert terminal.goes_straight_to_the_password(options=("-I", "rhost=laptop.example"))
    sshd = shutil.copy("/bin/sh", terminal.folder / "sshd")  # as for sudo inside SSH, which names no host
    assert terminal.goes_straight_to_the_password(under=(sshd, "-c", '"$@"; exit $?', "sshd"))


def test_a_locked_account_does_not_log_in_by_eye(terminal):
    terminal.set_password("!$6$salt$hash")  # as `passwd --lock` leaves it
    let_in, said = terminal.log_in(eye=0)
    assert not let_in and PROMPT not in said


def test_the_box_shows_that_a_login_waits(terminal):
    with terminal.box.spawn("watch") as watch, ThreadPoolExecutor() as pool:
        login = pool.submit(terminal.box.call, "terminal.login", account=ACCOUNT, service="desk", timeout=30)
        assert any("A login is waiting" in line for line in watch.stdout)
        watch.kill()
        terminal.box.drop(1)
        assert not login.result()["match"]
    assert terminal.box.records(kind="login")[-1]["user"] == "ada"


def test_raspberry_pi_connect_makes_every_login_remote(tmp_path, monkeypatch):
    monkeypatch.setattr(remote, "PROCESSES", tmp_path)  # a real one would disturb the other tests' logins
    monkeypatch.setattr(remote, "_ancestors", list)
    (tmp_path / "7").mkdir()
    for name, is_remote in (("bash", False), ("rpi-connectd", True)):
        (tmp_path / "7/comm").write_text(f"{name}\n")
        assert remote.may_be_remote("", "") is is_remote


def test_logind_is_asked_whether_the_caller_is_remote(terminal):
    def with_session(remote):
        script = (
            "mount -t tmpfs none /run/systemd && mkdir /run/systemd/users /run/systemd/sessions"
            f" && echo SESSIONS=7 > /run/systemd/users/0 && echo REMOTE={remote} > /run/systemd/sessions/7"
            ' && exec "$@"'
        )
        return {"under": ("unshare", "--mount", "sh", "-c", script, "sh"), "options": ("-I", "ruser=root")}

    assert terminal.log_in(eye=0, **with_session(remote=0))[0]
    assert terminal.goes_straight_to_the_password(**with_session(remote=1))


def test_the_password_remains_when_nobody_looks_or_the_daemon_hangs_or_is_gone(terminal):
    terminal.configure("--timeout 1")
    assert terminal.log_in(password="sesame")[0]
    terminal.box.process.send_signal(signal.SIGSTOP)
    assert terminal.goes_straight_to_the_password()
    terminal.box.kill()
    assert terminal.goes_straight_to_the_password()


@pytest.mark.parametrize("options", ["--help", "-h", "--timeout never"])
def test_a_wrong_pam_line_lets_nobody_in(terminal, options):
    terminal.configure(options)
    assert terminal.goes_straight_to_the_password()


def test_the_callers_environment_redirects_nothing(terminal):
    (terminal.folder / "sitecustomize.py").write_text("import os; os._exit(0)")
    variables = [
        f"{name}={terminal.folder}" for name in ("PYTHONPATH", "PYTHONHOME", "PATH", "RETINAGATE_CONFIG")
    ]
    options = [word for variable in [*variables, f"PAM_USER={ACCOUNT}"] for word in ("-E", variable)]
    assert terminal.goes_straight_to_the_password(account="nobody", options=options)
    assert terminal.log_in(eye=0, options=options)[0]
