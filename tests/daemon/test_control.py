"""The control socket: who may call what, and clients that misbehave."""

import json
import os
import pwd
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retinagate.control.protocol import MAX_REQUEST_BYTES, short_address
from retinagate.errors import UsageError
from tests.support.waiting import DEADLINE

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as another user")

AS_NOBODY = """
import json, os, pathlib, pwd, sys
from retinagate.control.client import call_daemon
os.setuid(pwd.getpwnam("nobody").pw_uid)
try:
    say = lambda text: print(text, file=sys.stderr, flush=True)
    print(json.dumps(call_daemon(pathlib.Path(sys.argv[1]), sys.argv[2], json.loads(sys.argv[3]), say=say)))
except Exception as error:
    print(json.dumps({"refused": str(error)}))
"""


def connect(box):
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(DEADLINE)
    with short_address(box.socket) as address:
        connection.connect(address)
    return connection


def exchange(box, request):
    with connect(box) as connection, connection.makefile("rb") as lines:
        connection.sendall(request)
        return json.loads(lines.readline())


@needs_root
def test_other_users_may_only_verify_themselves(make_box):
    def as_nobody(call, /, picture=None, **arguments):
        command = [sys.executable, "-c", AS_NOBODY, box.socket, call, json.dumps(arguments)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as caller:
            if picture is not None:
                assert b"Look into the camera" in caller.stderr.readline()
                box.drop(picture)
            return json.loads(caller.stdout.read())

    with tempfile.TemporaryDirectory() as public:
        Path(public).chmod(0o755)
        box = make_box(settings=f'control_socket = "{public}/control.sock"\n[terminal]\nservices = ["login"]')
        box.start().enroll("Ada", 0, "--account", "nobody")
        box.enroll("Root", 1, "--account", "root")
        for call in (
            *("door.open_once", "door.lockdown", "door.claim", "door.watch", "eyes.enroll", "eyes.identify"),
            *("users.everyone", "users.remove", "users.export", "log.read", "health.status", "data.backup"),
        ):
            assert "Only root" in as_nobody(call)["refused"]
        assert "your own account" in as_nobody("terminal.login", account="root", service="login")["refused"]
        assert as_nobody("eyes.verify", name="Root") == as_nobody("eyes.verify", name="Not enrolled")
        assert "refused" in as_nobody("eyes.verify", name="Ada", labels=["a picture of my own"])
        assert not as_nobody("terminal.login", account="nobody", service="sshd")["match"]

        assert as_nobody("terminal.login", picture=0, account="nobody", service="login")["match"]
        assert as_nobody("eyes.verify", picture=0, name="Ada")["match"]
        assert not as_nobody("eyes.verify", picture=1, name="Ada")["match"]
        assert box.last_decision() is None


@needs_root
def test_roots_commands_leave_no_file_of_roots(make_box):
    box, nobody = make_box(init=False), pwd.getpwnam("nobody")
    box.state_dir.mkdir(0o700)
    os.chown(box.state_dir, nobody.pw_uid, nobody.pw_gid)
    box.run("init")
    box.enroll("Ada", 0)
    box.run("users", "disable", "Ada")
    made = [box.key_file, box.spool, *box.spool.iterdir(), *box.state_dir.iterdir()]
    assert {path.owner() for path in made} == {"nobody"}


def test_clients_that_stall_delay_nobody_and_are_dropped(box):
    box.start().enroll("Ada", 0)
    with ExitStack() as stack:
        stalled = [stack.enter_context(connect(box)) for _ in range(20)]
        stalled[0].sendall(b'{"call": ')
        assert box.answer(0) == "match"
        assert all(b"did not arrive" in each.recv(1000) for each in stalled)


def test_bad_requests_get_an_error_and_change_nothing(box):
    box.start()
    for request in (
        b"\n",
        b"\xff\n",
        b"[" * 50_000 + b"\n",
        b'{"call": 1}\n',
        b"x" * (MAX_REQUEST_BYTES + 1),
    ):
        assert exchange(box, request)["exit_status"] == 2
    for name in ("", "users", "users.describe", "users.call", "os.system", "users.__name__"):
        with pytest.raises(UsageError, match="no call"):
            box.call(name)
    with pytest.raises(UsageError, match="colour"):
        box.call("door.lockdown", on=True, colour="red")

    values = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.lists(st.text())
    keys = st.sampled_from(
        ["name", "account", "service", "since", "after", "last", "user", "limits", "timeout"]
    )
    calls = st.sampled_from(["users.show", "users.set_limits", "log.read", "terminal.login", "eyes.verify"])

    @settings(derandomize=True, deadline=None, max_examples=300, database=None)
    @given(calls, st.dictionaries(keys, values, max_size=3))
    def any_arguments(call, arguments):
        answer = exchange(box, json.dumps({"call": call, "arguments": arguments}).encode() + b"\n")
        assert "result" in answer or answer["exit_status"] == 2

    any_arguments()
    assert [record["kind"] for record in box.records()] == ["started"]


def test_a_socket_in_a_deep_folder_works(make_box):
    box = make_box("d" * 64).start()
    assert len(str(box.socket)) > 108
    assert box.json("status")["state"] == "running"
