"""Operators, their sessions and their passphrases."""

import io
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from retinagate.access import sessions
from retinagate.access.operator import Operator, Role
from retinagate.access.sessions import Guesses, Sessions
from retinagate.control.client import call_daemon
from retinagate.control.protocol import SignedOut
from retinagate.errors import RetinagateError, UsageError
from retinagate.storage import operators
from retinagate.storage.backup import Backup, write_backup
from retinagate.storage.store import Store
from tests.storage.helpers import KEY
from tests.support.console import PASSPHRASE, Client
from tests.support.waiting import DEADLINE, wait_until

ANN, BOB = (Operator(name, Role.ADMIN, "2030-01-01T00:00:00Z", "hash") for name in ("Ann", "Bob"))


def test_a_session_ends_when_idle_and_in_any_case_after_a_shift():
    held = Sessions()
    idle, busy = held.begin(ANN, 0), held.begin(ANN, 0)
    assert held.use(idle, sessions.IDLE) is None
    assert all(held.use(busy, now) == ANN for now in range(0, sessions.LIFETIME, sessions.IDLE - 1))
    assert held.use(busy, sessions.LIFETIME) is None


def test_one_operators_sessions_are_bounded_and_end_nobody_elses():
    held = Sessions()
    other, tokens = held.begin(BOB, 0), [held.begin(ANN, 0) for _ in range(sessions.SESSIONS_EACH + 1)]
    assert [held.use(each, 1) for each in (other, *tokens[:2])] == [BOB, None, ANN]


def test_wrong_guesses_bring_longer_waits_until_a_right_one():
    guesses, waits, now = Guesses(), [], 0
    for spelling in ["Ann", " ANN"] * 5:
        guesses.note(spelling, now, right=False)
        waits.append(guesses.wait("ann", now))
        now += waits[-1]
    assert waits == [0, 0, 0, 0, 30, 60, 120, 240, 300, 300]
    assert guesses.wait("Bob", now) == 0
    guesses.note("Ann", now, right=True)
    guesses.note("Ann", now, right=False)
    assert guesses.wait("Ann", now) == 0


def test_a_restore_brings_back_no_operator_who_was_removed(tmp_path):
    store = Store.create(tmp_path / "here", KEY)
    for each in (ANN, BOB):
        operators.add(store, each, "uid 0")
    write_backup(store, file := io.BytesIO(), PASSPHRASE, "door")
    operators.remove(store, "bob", "uid 0")
    (tmp_path / "bare").mkdir()
    for folder, replaced, expected in (("here", store, [ANN]), ("bare", None, [ANN, BOB])):
        Backup(io.BytesIO(file.getvalue()), PASSPHRASE).restore(
            tmp_path / folder, KEY, lambda _: None, replaced
        )
        with Store.open(tmp_path / folder, KEY) as restored:
            assert operators.every(restored) == expected


def test_operators_who_were_stored_in_format_2_still_sign_in(box):
    (phrase := box.folder / "phrase").write_text(PASSPHRASE)
    backup = Path(__file__).parents[1] / "fixtures/format-2-operators/backup"
    box.run("restore", backup, "--passphrase-file", phrase, "--yes")
    token = box.start().call("operators.sign_in", name="Front desk", passphrase=PASSPHRASE)
    assert call_daemon(box.socket, "operators.me", session=token)["role"] == "enroller"


def test_the_commands_need_no_daemon_and_there_is_no_default_account(box):
    (phrase := box.folder / "phrase").write_text(f"{PASSPHRASE}\r\n")
    assert box.json("operators", "list") == []
    box.run("operators", "add", "Zoë", "--role", "Admin", "--passphrase-file", phrase)
    again = box.run("operators", "add", "zoë", "--role", "viewer", "--passphrase-file", phrase, expect=2)
    assert "already" in again.stderr
    assert "Zoë   admin" in box.run("operators", "list").stdout
    box.start()
    assert box.call("operators.sign_in", name="ZOE\N{COMBINING DIAERESIS}", passphrase=PASSPHRASE)
    with pytest.raises(UsageError, match="too short"):
        box.call("operators.add", name="Short", role="admin", passphrase="1234567")
    box.run("operators", "remove", "Zoë")
    with pytest.raises(UsageError, match="no operator yet"):
        box.call("operators.sign_in", name="Zoë", passphrase=PASSPHRASE)
    assert [each["reason"] for each in box.records(kind="operator")] == ["added", "signed_in", "removed"]
    assert not any(b"argon2" in file.read_bytes() for file in box.state_dir.glob("store.db*"))


def test_guessing_is_slowed_and_shows_no_name(served):
    served.call("operators.add", name="Guessed", role="admin", passphrase=PASSPHRASE)
    client = Client(served.url)
    for name in ["Guessed"] * sessions.FREE_GUESSES + ["typed-passphrase"]:
        assert "name or the passphrase is wrong" in client.post("/sign-in", name=name, passphrase="no").text
    assert "too many wrong" in client.post("/sign-in", name="guessed", passphrase=PASSPHRASE).text
    client.sign_in("viewer")
    refused = [each for each in served.records() if each.get("reason") == "wrong_passphrase"]
    assert sum(each["count"] for each in refused if each.get("detail") == "Guessed") == sessions.FREE_GUESSES
    assert "typed-passphrase" not in json.dumps(served.records())


def test_removal_ends_a_session_and_its_live_picture_for_good(served):
    served.call("operators.add", name="Leaver", role="enroller", passphrase=PASSPHRASE)
    token = served.call("operators.sign_in", name="Leaver", passphrase=PASSPHRASE)
    with ThreadPoolExecutor() as pool:
        live = pool.submit(call_daemon, served.socket, "view.live", {"seconds": DEADLINE}, session=token)
        wait_until(lambda: served.records(kind="captured"), "the live picture to begin")
        served.call("operators.remove", name="Leaver")
        with pytest.raises(RetinagateError, match="interrupted"):
            live.result()
    served.call("operators.add", name="Leaver", role="enroller", passphrase=PASSPHRASE)
    with pytest.raises(SignedOut):
        call_daemon(served.socket, "health.status", session=token)


def test_signing_out_and_a_new_passphrase_end_sessions(served):
    served.call("operators.add", name="Changer", role="admin", passphrase=PASSPHRASE)
    here, elsewhere = (Client(served.url).sign_in("Changer") for _ in range(2))
    new = dict.fromkeys(("new", "again"), "another long one")
    assert here.post("/passphrase", old="not it", **new).status == 400
    assert here.post("/passphrase", old=PASSPHRASE, **new).status == 303
    assert (here.get("/").status, elsewhere.get("/").status) == (200, 303)
    assert "cannot remove yourself" in here.post("/operators/remove", name="changer").text
    copied = here.cookie
    here.post("/sign-out")
    assert here.get("/", {"Cookie": copied}).status == 303
    here.sign_in("Changer", "another long one")
