import json
import os
import pty
import select
import signal
import subprocess

from tests.support.box import RETINAGATE, retinagate
from tests.support.waiting import DEADLINE, free_port, wait_until


def test_it_shows_every_door_and_puts_trouble_first(door, subscriber, mosquitto):
    subscriber.wait_for("front-door/status")
    subscriber.publish("retinagate/shed/availability", "online", retain=True)
    subscriber.publish("retinagate/shed/status", {"problems": ["[red]x[/blue] \x1b[2J"]}, retain=True)
    subscriber.publish("retinagate/junk/status", b"\xff{", retain=True)
    progress = {"doors": {"shed": {"state": "behind", "missing": 3}, "attic": {"state": "invited"}}}
    subscriber.publish("retinagate-site/s/station/progress", progress, retain=True)

    doors = {each["device_id"]: each for each in door.json("monitor")}
    assert list(doors)[:1] == ["attic"] and set(doors) == {"attic", "shed", "front-door"}
    assert doors["front-door"]["online"] and doors["front-door"]["status"]["people"] == 0
    text = retinagate("monitor", "--host", "127.0.0.1", "--port", mosquitto.port).stdout
    assert "behind by 3" in text
    assert r"shed: [red]x[/blue] \x1b[2J" in text


def test_it_follows_decisions_and_says_when_it_is_cut_off(mosquitto, subscriber):
    screen, terminal = pty.openpty()
    command = [*RETINAGATE, "monitor", "--host", "127.0.0.1", "--port", str(mosquitto.port)]
    process = subprocess.Popen(command, stdout=terminal, env=os.environ | {"TERM": "xterm", "COLUMNS": "120"})
    drawn = bytearray()

    def shows(text):
        while select.select([screen], [], [], 0)[0]:
            drawn.extend(os.read(screen, 65536))
        return text.encode() in drawn

    try:
        wait_until(lambda: shows("No door"))
        decision = {"time": "t", "outcome": "granted", "reason": "match", "user": "[b]Zoë"}
        subscriber.publish("retinagate/shed/decision", json.dumps(decision))
        wait_until(lambda: shows("[b]Zoë"))
        mosquitto.stop()
        wait_until(lambda: shows("NOT LIVE"))
        process.send_signal(signal.SIGINT)
        assert process.wait(DEADLINE) == 0
    finally:
        process.kill()
        os.close(screen)
        os.close(terminal)


def test_it_shows_a_lockout_and_drops_a_retired_door(door, subscriber):
    assert [door.answer(0) for _ in range(5)] == ["no_match"] * 5
    status = wait_until(lambda: [each for each in subscriber.json("status") if each["wait_seconds"]])[0]
    door.stop()
    subscriber.publish(f"{door.topic}/status", status, retain=True)  # so that the wait cannot run out
    subscriber.publish(f"{door.topic}/availability", "online", retain=True)
    text = door.run("monitor").stdout
    assert "LOCKED OUT" in text and "needing attention: 1" in text
    for leaf in ("status", "availability"):
        subscriber.publish(f"{door.topic}/{leaf}", b"", retain=True)
    assert door.json("monitor") == []


def test_an_absent_broker_is_a_fault():
    done = retinagate("monitor", "--host", "127.0.0.1", "--port", free_port(), expect=4)
    assert "Connection refused" in done.stderr


def test_a_narrow_terminal_keeps_the_backlog(mosquitto, subscriber):
    status = {"door": "closed", "camera": {"state": "starting"}, "audit_backlog": 4321}
    subscriber.publish("retinagate/the-long-front-door/status", status, retain=True)
    narrow = os.environ | {"COLUMNS": "80", "TTY_COMPATIBLE": "1", "TERM": "dumb"}
    text = retinagate("monitor", "--host", "127.0.0.1", "--port", mosquitto.port, env=narrow).stdout
    assert "BACKLOG" in text and "4321" in text
    assert all(len(line) <= 80 for line in text.splitlines()[:3])
