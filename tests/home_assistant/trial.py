"""The discovery message and the blueprint in a real Home Assistant, with a real door: make home-assistant"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from tests.support.box import Box
from tests.support.broker import Mosquitto, Subscriber
from tests.support.waiting import wait_until

HERE = Path(__file__).parent
SECONDS = 6
# The broker retains the lock's state, so that it outlives Home Assistant as a real lock's does.
SETTINGS = f"""
mqtt:
  - lock: {{name: Bolt, command_topic: trial/bolt, state_topic: trial/bolt, retain: true,
            payload_lock: LOCKED, payload_unlock: UNLOCKED}}
automation:
  - id: unlock
    alias: Unlock
    use_blueprint:
      path: retinagate/unlock.yaml
      input: {{decision: event.front_door_decision, lock: lock.bolt, seconds: {SECONDS}}}
"""


class HomeAssistant:
    def __init__(self, python, folder, port):
        self.python, self.folder, self.process = python, folder, None
        (folder / "blueprints/automation/retinagate").mkdir(parents=True)
        (folder / ".storage").mkdir()
        shutil.copy(
            HERE.parents[1] / "deploy/home-assistant/unlock.yaml", folder / "blueprints/automation/retinagate"
        )
        (folder / "configuration.yaml").write_text(SETTINGS)
        entry = {"entry_id": "broker", "version": 1, "domain": "mqtt", "title": "Broker", "source": "user"}
        entry["data"] = {"broker": "127.0.0.1", "port": port}
        entries = {
            "version": 1,
            "minor_version": 1,
            "key": "core.config_entries",
            "data": {"entries": [entry]},
        }
        (folder / ".storage/core.config_entries").write_text(json.dumps(entries))

    def start(self):
        with (self.folder / "log").open("a") as log:
            command = [self.python, "-I", HERE / "instance.py", self.folder]
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True
            )
        self.expect({"automation.unlock": "on", "sensor.front_door_camera": "ok"})

    def tell(self, *command):
        """Returns every entity's state."""
        print(json.dumps(command), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def expect(self, states):
        """None stands for an entity that does not exist."""

        def has_them():
            time.sleep(0.1)
            found = self.tell("states")
            return {name: found.get(name) for name in states} == states

        wait_until(has_them, f"the states {states}")

    def press(self, button):
        self.tell("call", "button", "press", {"entity_id": f"button.front_door_{button}"})

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


def trial(home, door, subscriber):
    def commands():
        return [each.payload.decode() for each in subscriber.on("bolt")]

    def wait_for_lock(state):
        wait_until(lambda: commands()[-1] == state, f"the lock to be {state}")

    subscriber.publish("trial/bolt", "LOCKED", retain=True)
    home.start()
    home.expect(
        {
            "binary_sensor.front_door_door": None,
            "binary_sensor.front_door_lens": "off",
            "binary_sensor.front_door_lockout": "off",
            "binary_sensor.front_door_problem": "on",
            "sensor.front_door_backup_age": "unknown",
            "lock.bolt": "locked",
        }
    )
    (door.folder / "phrase").write_text("correct horse")
    door.run("backup", door.folder / "backup", "--passphrase-file", door.folder / "phrase")
    home.expect({"sensor.front_door_backup_age": "0", "binary_sensor.front_door_problem": "off"})
    yield "the diagnostics follow the door, and there is no door sensor without a contact"

    assert door.answer(2) == "no_match"
    time.sleep(1)
    assert "UNLOCKED" not in commands()
    assert door.answer(0) == "match"
    wait_for_lock("UNLOCKED")
    time.sleep(SECONDS / 2)
    second = time.monotonic()
    assert [door.answer(1), door.answer(2)] == ["match", "no_match"]
    wait_for_lock("LOCKED")
    assert time.monotonic() - second > SECONDS and commands().count("UNLOCKED") == 2
    home.expect({"sensor.front_door_last_person": "Ben"})
    yield "a stranger unlocks nothing, and a second person gets their full time"

    subscriber.publish(f"{door.topic}/decision", subscriber.on("decision")[1].payload)
    time.sleep(1)
    assert commands().count("UNLOCKED") == 2
    yield "an old grant unlocks nothing"

    home.press("open")
    wait_for_lock("UNLOCKED")
    assert door.last_decision()["reason"] == "remote_open"
    home.tell("stop")
    home.process.wait()
    assert commands()[-1] == "LOCKED"
    yield "the button opens, and Home Assistant locks as it stops"

    home.start()
    home.expect({"lock.bolt": "locked"})
    assert door.answer(0) == "match"
    wait_for_lock("UNLOCKED")
    home.kill()
    assert commands()[-1] == "UNLOCKED"
    unlockings = commands().count("UNLOCKED")
    home.start()
    wait_for_lock("LOCKED")
    assert commands().count("UNLOCKED") == unlockings
    yield "after it was killed with the lock open, it locks as it starts, and repeats no grant"

    assert [door.answer(2) for _ in range(5)] == ["no_match"] * 5
    home.press("lock_down")
    home.expect({"binary_sensor.front_door_lockdown": "on", "binary_sensor.front_door_lockout": "on"})
    yield "the button locks the door down, and the lockout shows"

    door.stop()
    door.config.write_text(door.config.read_text().replace('"open", ', ""))
    door.start()
    home.expect({"button.front_door_open": None, "sensor.front_door_camera": "ok"})
    yield "a button goes when its request is taken out of the config"

    assert "ERROR" not in (home.folder / "log").read_text()
    yield "Home Assistant logged no error"


def main(python):
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as cleanup:
        folder = Path(scratch)
        broker = Mosquitto(folder / "broker").start()
        cleanup.callback(broker.stop)
        subscriber = Subscriber(broker.port)
        cleanup.callback(subscriber.close)
        door = Box(folder / "door", broker=broker, mqtt='requests = ["open", "lockdown"]')
        cleanup.callback(door.kill)
        door.start().wait_online()
        for eye, name in enumerate(["Ada", "Ben"]):
            door.enroll(name, eye)
        home = HomeAssistant(python, folder / "home", broker.port)
        cleanup.callback(lambda: print((home.folder / "log").read_text()[-6000:], end=""))
        cleanup.callback(home.kill)
        for passed in trial(home, door, subscriber):
            print("ok:", passed, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
