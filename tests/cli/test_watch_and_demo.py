import json
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

from hypothesis import given, settings
from hypothesis import strategies as st

from retinagate.text import plain
from tests.support import eyes
from tests.support.box import RETINAGATE, retinagate
from tests.support.console import Client
from tests.support.waiting import DEADLINE, is_listening


def read_until(stream, words):
    lines = []
    for line in stream:
        lines.append(line)
        if words in line:
            return lines
    raise AssertionError(f"{words!r} never came: {lines}")


def test_watch_says_what_the_door_does_and_outlives_a_restart(box):
    box.enroll("Ada", 0)
    watch = box.spawn("watch")
    try:
        read_until(watch.stdout, "not running")
        box.start()
        read_until(watch.stdout, "READY")
        for picture, words in (
            (0, "GRANTED     Ada: Welcome"),
            (1, "DENIED"),
            (eyes.blurred(0), "Hold still"),
        ):
            box.drop(picture)
            read_until(watch.stdout, words)
        box.run("door", "lockdown", "on")
        assert "LOCKDOWN" in read_until(watch.stdout, "locked down")[-1]
        box.stop()
        read_until(watch.stdout, "not running")
        box.start()
        read_until(watch.stdout, "locked down")
    finally:
        watch.kill()
        watch.communicate()


def test_door_open_needs_the_daemon(box):
    assert "not running" in box.run("door", "open", expect=4).stderr


def test_the_demo_shows_each_outcome_and_leaves_nothing_behind(tmp_path):
    done = retinagate("demo", "--json", env={**os.environ, "TMPDIR": str(tmp_path)})
    outcomes = [json.loads(line)["decision"]["outcome"] for line in done.stdout.splitlines()]
    assert outcomes == ["granted", "granted", "denied", "retry"]
    assert "simulated" in done.stderr and "Move " in done.stderr
    assert not list(tmp_path.glob("retinagate-*"))


def test_the_kept_demo_does_what_it_suggests():
    with subprocess.Popen([*RETINAGATE, "demo", "--keep"], stdout=subprocess.PIPE, text=True) as demo:
        try:
            url = re.search(r"http\S+/", read_until(demo.stdout, "The console is at")[-1].split(" and ")[0])[
                0
            ]
            passphrase = re.search(r"passphrase (\S+)", read_until(demo.stdout, "Sign in as demo")[-1])[1]
            assert "Ada" in Client(url).sign_in("demo", passphrase).get("/history").text
            read_until(demo.stdout, "In another terminal")
            advice = read_until(demo.stdout, "retinagate log")
            subprocess.run(["sh", "-ec", "".join(advice[:4])], check=True)
            assert "Ada" in read_until(demo.stdout, '"outcome"')[-1]
            subprocess.run(["sh", "-ec", "".join(advice[:3] + advice[4:])], check=True, capture_output=True)
            read_until(demo.stdout, '"user": "Cy"')  # the volunteer, who was enrolled at the camera
        finally:
            demo.send_signal(signal.SIGTERM)
        assert demo.wait(DEADLINE) == 0
    assert not is_listening(urlsplit(url).port)
    assert not Path(shlex.split(advice[0])[1]).exists()


@settings(derandomize=True, database=None)
@given(st.text(st.characters()))
def test_any_text_is_shown_as_one_harmless_line(text):
    shown = plain(text)
    assert len(shown.splitlines()) <= 1
    assert not any(character < " " or "\x7f" <= character <= "\x9f" for character in shown)
    assert plain(shown) == shown
