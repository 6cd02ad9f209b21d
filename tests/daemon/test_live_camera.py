"""The door on a live stream, and the commands that borrow its camera."""

import json

import pytest

from retinagate.control.client import call_daemon
from retinagate.errors import RetinagateError
from tests.support import scenes
from tests.support.box import patched
from tests.support.waiting import DEADLINE, wait_until


@pytest.fixture
def live(make_box, camera):
    box = make_box(source=camera.url, settings='[terminal]\nservices = ["login"]').start()
    wait_until(lambda: box.status()["camera"]["state"] == "ok", "the stream")
    return box


def decisions(box):
    return [(record["reason"], record.get("user")) for record in box.records(kind="decision")]


def test_enrolment_at_the_camera_prompts_tests_and_opens_nothing(live, camera):
    enrolment = live.spawn("enroll", "Ada", "--consent", "--json")
    assert "Capture 1 of 3" in enrolment.stderr.readline()
    camera.show(scenes.drifting(0))
    result, prompts = enrolment.communicate(timeout=DEADLINE)
    assert "Capture 3 of 3" in prompts
    assert "Test capture" in prompts
    assert json.loads(result).items() >= {"name": "Ada", "templates": 3, "tested": True}.items()

    camera.let_pass(20)
    assert decisions(live) == []  # she has not left yet
    camera.leave()
    camera.show(scenes.drifting(0))
    assert wait_until(lambda: decisions(live)) == [("match", "Ada")]


def test_a_login_opens_no_door_and_accepts_only_the_linked_person(live, camera, at_the_camera):
    live.enroll("Ada", 0, "--account", "ada")
    live.enroll("Bea", 1)
    for eye, match in ((0, True), (1, False)):
        login = at_the_camera(live, "terminal.login", account="ada", service="login", timeout=30)
        camera.show(scenes.drifting(eye))
        assert login.result()["match"] is match
        camera.let_pass(15)
        camera.leave()
    assert decisions(live) == []
    assert [record["outcome"] for record in live.records(kind="login")] == ["granted", "denied"]


def test_an_eye_that_came_for_the_door_serves_no_login(live, camera):
    live.enroll("Ada", 0, "--account", "ada")
    camera.show(scenes.drifting(0))
    wait_until(lambda: decisions(live))
    with pytest.raises(RetinagateError, match="stayed in front of the camera"):
        live.call("terminal.login", account="ada", service="login", timeout=2)
    assert decisions(live) == [("match", "Ada")]


def test_one_look_serves_one_login_only(live, camera, at_the_camera):
    live.enroll("Ada", 0, "--account", "ada")
    arguments = {"account": "ada", "service": "login", "timeout": 8}
    first = at_the_camera(live, "terminal.login", **arguments)

    def lean_in(text):  # once the second is queued behind the first
        camera.show(ada)

    ada = scenes.drifting(0)
    with pytest.raises(RetinagateError, match="stayed in front of the camera"):
        call_daemon(live.socket, "terminal.login", arguments, say=lean_in)
    assert first.result()["match"]


def test_a_login_that_hangs_up_midway_still_counts_as_a_failure(live, camera):
    live.enroll("Ada", 0, "--account", "ada")

    def show_a_stranger_and_hang_up(text):
        if "Look" in text:
            camera.fps = 1  # so that the attempt is far from its last frame
            camera.show(scenes.drifting(1))
            camera.let_pass(4)
            raise InterruptedError

    with pytest.raises(InterruptedError):
        arguments = {"account": "ada", "service": "login", "timeout": 30}
        call_daemon(live.socket, "terminal.login", arguments, say=show_a_stranger_and_hang_up)
    assert [record["reason"] for record in wait_until(lambda: live.records(kind="login"))] == ["no_match"]


def test_the_door_gets_the_camera_back_from_a_command_that_is_killed_or_times_out(live, camera):
    live.enroll("Ada", 0)
    with live.spawn("enroll", "Bea", "--consent", "--timeout", "600") as enrolment:
        assert "Capture 1" in enrolment.stderr.readline()
        assert "Another command" in live.run("identify", "--timeout", "1", expect=4).stderr
        enrolment.kill()
    assert "Nobody looked" in live.run("verify", "Ada", "--timeout", "3", expect=3).stderr
    camera.leave()
    camera.show(scenes.drifting(0))
    assert wait_until(lambda: decisions(live)) == [("match", "Ada")]
    assert live.status()["people"] == 1


def test_a_lit_corridor_does_not_hold_the_door_up(live, camera, at_the_camera):
    live.enroll("Ada", 0)
    camera.show(scenes.corridor())
    check = at_the_camera(live, "eyes.identify", timeout=30)
    camera.show(scenes.drifting(0))
    assert check.result()["user"] == "Ada"
    camera.show(scenes.corridor())
    camera.let_pass(65)  # longer than anything unusable counts as an eye
    camera.show(scenes.drifting(0))
    wait_until(lambda: ("match", "Ada") in decisions(live))


def test_an_eye_that_stays_blurred_gets_one_retry(live, camera):
    camera.show(scenes.drifting(0, blur=12))
    wait_until(lambda: decisions(live))
    camera.let_pass(30)
    camera.leave()
    assert decisions(live) == [("no_vessels", None)]


def shown(box):
    """The signal that a new `watch` starts with."""
    with box.spawn("watch", "--json") as watch:
        notice = json.loads(watch.stdout.readline())
        watch.kill()
    return notice["signal"]


def test_an_outage_brings_no_second_grant_but_serves_whoever_came_meanwhile(live, camera):
    live.enroll("Ada", 0)
    live.enroll("Bea", 1)

    def grants():
        return [user for reason, user in decisions(live) if reason == "match"]

    def resume_with(eye):
        camera.hang()
        wait_until(lambda: live.status()["camera"]["state"] != "ok", "the fault")
        camera.show(scenes.drifting(eye))
        wait_until(lambda: live.status()["camera"]["state"] == "ok", "the stream")

    camera.show(scenes.drifting(0))
    wait_until(grants)
    resume_with(0)
    camera.let_pass(20)
    assert grants() == ["Ada"]
    resume_with(1)
    wait_until(lambda: grants() == ["Ada", "Bea"], "Bea's grant")


def test_an_eye_that_outstays_a_lockout_is_told_to_step_back(make_box, camera, tmp_path):
    box, over = make_box(source=camera.url), tmp_path / "over"
    box.enroll("Ada", 0)
    wait = f"import os; Lockout.remaining = lambda *_: float(not os.path.exists({str(over)!r}))"
    box.start(command=patched("retinagate.access.lockout", wait))
    camera.show(scenes.drifting(0))
    wait_until(lambda: ("locked_out", None) in decisions(box), "the denial")
    over.touch()
    wait_until(lambda: shown(box) == "step_back", "the advice")
    camera.leave()
    wait_until(lambda: shown(box) == "ready", "the door to be ready")
    camera.show(scenes.drifting(0))
    wait_until(lambda: ("match", "Ada") in decisions(box), "the grant")


def test_an_eye_that_has_another_name_is_refused_at_its_first_capture(box, at_the_camera):
    box.start().enroll("Bea", 1)
    enrolment = at_the_camera(box, "eyes.enroll", name="Ada", consent=True)
    box.drop(1)
    with pytest.raises(RetinagateError, match="enrolled already, as 'Bea'"):
        enrolment.result()
    assert not any("Capture 2" in text for text in enrolment.said)


def test_commands_open_the_camera_themselves_when_no_daemon_runs(make_box, camera):
    box = make_box(source=camera.url)
    camera.show(scenes.drifting(0))
    assert box.json("enroll", "Ada", "--consent", "--captures", "2")["templates"] == 2
    assert box.json("identify")["user"] == "Ada"
    camera.show(scenes.drifting(1))
    box.run("verify", "Ada", expect=1)
    camera.unplug()
    failure = box.run("identify", expect=4).stderr
    assert "Camera" in failure and "refuses the connection" in failure
    assert "hunter2" not in failure


def test_a_recording_is_replayed_and_left_as_it_was(make_box, tmp_path):
    clip = tmp_path / "clip"
    clip.mkdir()
    frames = [*scenes.take(3, scenes.empty()), *scenes.take(8, scenes.drifting(0))]
    for number, frame in enumerate(frames):
        (clip / f"{number}.jpg").write_bytes(frame)
    box = make_box(source=f"replay:{clip}")
    box.enroll("Ada", 0)
    box.start()
    wait_until(lambda: box.status()["camera"]["state"] == "ended")
    assert decisions(box) == [("match", "Ada")]
    assert len(list(clip.iterdir())) == len(frames)


def test_a_short_recording_can_be_enrolled(make_box, tmp_path):
    clip = tmp_path / "clip"
    clip.mkdir()
    for number, frame in enumerate(scenes.take(4, scenes.drifting(0))):
        (clip / f"{number}.jpg").write_bytes(frame)
    box = make_box(source=f"replay:{clip}")
    box.run("enroll", "Ada", "--consent", "--captures", "4", "--timeout", "600", expect=3)
    assert box.json("enroll", "Ada", "--consent")["tested"]


def test_a_failed_test_capture_saves_nothing_and_spare_pictures_open_nothing(box, at_the_camera):
    box.start().enroll("Bea", 1)
    enrolment = at_the_camera(box, "eyes.enroll", name="Ada", consent=True, captures=1)
    for picture in [box.picture(eye) for eye in (0, 1, 1, 1)]:
        box.drop(picture)
    with pytest.raises(RetinagateError, match="test capture did not match"):
        enrolment.result()
    assert box.status()["people"] == 1

    check = at_the_camera(box, "eyes.identify")
    pictures = [box.picture(1) for _ in range(3)]
    with box.paused():  # a burst, all there before the first is looked at
        for picture in pictures:
            box.drop(picture)
    assert check.result()["user"] == "Bea"
    assert box.answer(2) == "no_match"
    assert decisions(box) == [("no_match", None)]
