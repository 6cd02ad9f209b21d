"""Who may enter, as the running door applies it."""

import signal
from datetime import datetime, timedelta

import cv2
import pytest

from tests.support import eyes
from tests.support.box import patched
from tests.support.waiting import wait_until

TRUSTED_CLOCK = "[clock]\nbattery_backed = true\n"
TERMINAL = '[terminal]\nservices = ["login"]\n'


def day(offset):
    return datetime.now().astimezone() + timedelta(days=offset)


@pytest.fixture
def ada_box(make_box):
    box = make_box(settings=TRUSTED_CLOCK + TERMINAL).start()
    box.enroll("Ada", 0)
    box.call("users.set_limits", name="Ada", limits={"account": "ada"})
    return box


def test_every_path_to_a_grant_passes_the_same_policy(ada_box, at_the_camera):
    def on_each_path():
        identified = ada_box.answer(0)
        ada_box.call("door.claim", name="Ada")
        claimed = ada_box.answer(0)
        login = at_the_camera(ada_box, "terminal.login", account="ada", service="login", timeout=30)
        if not login.done():
            ada_box.drop(0)
        assert login.result()["match"] == (login.result()["reason"] == "match")
        return {identified, claimed, login.result()["reason"]}

    assert on_each_path() == {"match"}
    for option, value, reason in (
        ("--from", f"{day(2):%F}", "not_yet_valid"),
        ("--until", f"{day(-2):%F}", "expired"),
        ("--schedule", f"{day(3):%a} 08:00-18:00", "outside_schedule"),
        ("--doors", "back-door", "wrong_door"),
    ):
        assert ada_box.json("users", "set", "Ada", option, value)["refusal"] == reason
        assert on_each_path() == {reason}
        ada_box.run("users", "set", "Ada", option, "all" if option == "--doors" else "none")
    ada_box.run("users", "disable", "Ada")
    assert on_each_path() == {"disabled"}
    ada_box.run("users", "enable", "Ada")
    ada_box.run("door", "lockdown", "on")
    assert on_each_path() == {"lockdown"}
    ada_box.run("door", "lockdown", "off")
    ada_box.run("users", "set", "Ada", "--from", f"{day(-1):%F}", "--until", f"{day(1):%F}")
    assert on_each_path() == {"match"}


def test_a_schedule_is_read_in_the_boxs_time_zone(make_box):
    box = make_box(settings=TRUSTED_CLOCK).start(env={"TZ": "EAST-12"})
    box.enroll("Ada", 0)
    utc_hour = datetime.fromisoformat(box.status()["time"]).hour
    for ahead, reason in ((12, "match"), (0, "outside_schedule")):
        hours = f"{(utc_hour + ahead - 1) % 24:02}:00-{(utc_hour + ahead + 2) % 24:02}:00"
        box.run("users", "set", "Ada", "--schedule", hours)
        assert box.answer(0) == reason


def test_time_limits_wait_for_a_trusted_clock(make_box, tmp_path):
    synchronised = tmp_path / "synchronized"
    box = make_box(settings=f'[clock]\nbattery_backed = false\nsynchronized_file = "{synchronised}"').start()
    if box.status()["clock_trusted"]:  # this machine's kernel is kept in time, which is proof enough
        box.stop()
        box.start(command=patched("retinagate.hardware.clock", "_kernel_is_synchronized = lambda: False"))
    box.enroll("Ada", 0, "--until", f"{day(9):%F}")
    box.enroll("Bea", 1)
    assert [box.answer(0), box.answer(1)] == ["clock_untrusted", "match"]
    synchronised.touch()
    assert box.answer(0) == "match"


def test_lockdown_denies_everyone_overrides_open_and_survives_a_kill(ada_box):
    assert ada_box.json("door", "open")["reason"] == "local_open"
    ada_box.run("door", "lockdown", "on")
    ada_box.stop(signal.SIGKILL)
    ada_box.start()
    assert ada_box.status()["lockdown"]
    assert ada_box.answer(0) == "lockdown"
    assert ada_box.json("door", "open", expect=1)["reason"] == "lockdown"
    ada_box.run("door", "lockdown", "off")
    assert ada_box.answer(0) == "match"
    opens = [record for record in ada_box.records(kind="decision") if "actor" in record]
    assert [record["reason"] for record in opens] == ["local_open", "lockdown"]


def test_five_failures_make_the_reader_wait_also_across_a_restart(ada_box):
    assert [ada_box.answer(eye) for eye in (1, 1, 1, 1, 0)] == ["no_match"] * 4 + ["match"]
    assert [ada_box.answer(1) for _ in range(4)] == ["no_match"] * 4
    assert ada_box.present(eyes.blank())["outcome"] == "retry"  # neither counts nor resets
    assert [ada_box.answer(1), ada_box.answer(0)] == ["no_match", "locked_out"]

    ada_box.stop(signal.SIGKILL)
    ada_box.start()
    assert ada_box.answer(0) == "locked_out"
    assert ada_box.call("terminal.login", account="ada", service="login")["reason"] == "locked_out"
    assert ada_box.json("door", "open")["outcome"] == "granted"  # the way in without the biometric
    wait_until(lambda: ada_box.status()["wait_seconds"] == 0, "the wait to end")
    assert ada_box.answer(0) == "match"


def test_verify_mode_needs_a_claim_which_serves_once_and_briefly(make_box):
    box = make_box(settings='[access]\nmode = "verify"').start()
    box.enroll("Ada", 0)
    box.enroll("Bea", 1)
    assert box.answer(0) == "no_claim"

    box.call("door.claim", name="ada")
    assert box.present(eyes.blank())["outcome"] == "retry"  # does not use the claim up
    assert [box.answer(0), box.answer(0)] == ["match", "no_claim"]

    for name in ("Bea", "Nobody"):
        box.run("door", "claim", name)
        assert [box.answer(0), box.answer(0)] == ["no_match", "no_claim"]

    box.call("door.claim", name="Ada")
    claimed = box.status()["uptime_seconds"]
    wait_until(lambda: box.status()["uptime_seconds"] > claimed + 11, "the claim to lapse")
    assert box.answer(0) == "no_claim"


def test_a_picture_that_was_seen_before_is_a_replay(box):
    enrolment, visit = box.picture(0), box.picture(0)
    box.run("enroll", "Ada", enrolment, "--consent")
    box.start()
    assert [box.answer(each) for each in (enrolment, visit, visit)] == ["replay", "match", "replay"]

    same_pixels = box.folder / "visit.png"
    cv2.imwrite(str(same_pixels), cv2.imread(str(visit)))
    box.stop()
    box.start()
    assert box.answer(same_pixels) == "replay"


def test_a_picture_that_waited_in_the_spool_grants_nothing(box):
    box.enroll("Ada", 0)
    waiting = box.drop(0)
    wait_until(lambda: datetime.now().timestamp() - waiting.stat().st_ctime > 5.5)
    box.start()
    assert wait_until(box.last_decision)["reason"] == "stale_image"


def test_a_change_to_a_person_holds_from_the_next_picture(ada_box):
    ada_box.enroll("Ada", 2, "--add-eye", "--yes")
    assert [ada_box.answer(0), ada_box.answer(2)] == ["match", "match"]
    ada_box.enroll("Ada", 3, "--replace", "--yes")
    assert [ada_box.answer(eye) for eye in (0, 2, 3)] == ["no_match", "no_match", "match"]
    ada_box.run("users", "rename", "Ada", "Countess")
    entry = ada_box.present(3)
    assert entry["user"] == "Countess"
    assert ada_box.json("users", "show", "Countess")["last_entry"] >= entry["time"]
    ada_box.run("users", "remove", "Countess", "--yes")
    assert ada_box.answer(3) == "no_match"
    assert not any("user" in record for record in ada_box.records())
