"""The real daemon in a temporary folder, and a subscriber that hears it through the broker."""

import json
import queue
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import cv2

from retinagate.config.schema import MqttConfig
from retinagate.demo.broker import HOST, embedded_broker
from retinagate.errors import RetinagateError
from retinagate.mqtt.connection import Message
from retinagate.mqtt.link import Link
from retinagate.mqtt.topics import topic
from retinagate.recognition.picture.images import Array

DEVICE_ID = "demo-door"
PATIENCE = 120.0  # s; a small board loads the libraries slowly
CONFIG = f"""device_id = "{DEVICE_ID}"
state_dir = "state"
key_file = "key"
[camera]
source = "spool:spool"
[clock]
battery_backed = true  # so that dates and schedules can be tried
[mqtt]
host = "{HOST}"
port = {{port}}
"""


@contextmanager
def demo_door() -> Iterator["DemoDoor"]:
    """Leaves no process and no file behind."""
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="retinagate-demo-")))
        yield DemoDoor(folder, cleanup.enter_context(embedded_broker()), cleanup)


class DemoDoor:
    def __init__(self, folder: Path, port: int, cleanup: ExitStack) -> None:
        self.folder, self.port = folder, port
        self.config = folder / "retinagate.toml"
        self._program = [sys.executable, "-P", "-m", "retinagate.cli.main", "--config", str(self.config)]
        self._heard: queue.SimpleQueue[Message] = queue.SimpleQueue()

        self.config.write_text(CONFIG.format(port=self.port))
        self.command("init")
        subscriber = Link(MqttConfig(host=HOST, port=self.port), "demo-subscriber")
        for name in ("decision", "availability"):
            subscriber.subscribe(topic(DEVICE_ID, name), self._heard.put)
        subscriber.start()
        cleanup.callback(subscriber.stop)
        with (self.folder / "daemon.log").open("wb") as log:
            self._daemon = subprocess.Popen([*self._program, "run"], stdout=log, stderr=log)
        cleanup.callback(self._daemon.wait)
        cleanup.callback(self._daemon.terminate)
        self._hear("availability", PATIENCE)

    def command(self, *arguments: str | Path) -> str:
        done = subprocess.run([*self._program, *arguments], capture_output=True, text=True)
        if done.returncode:
            raise RetinagateError(f"`retinagate {arguments[0]}` failed. {done.stderr.strip()}")
        return done.stdout.strip()

    def save(self, name: str, image: Array) -> Path:
        path = self.folder / f"{name}.jpg"
        cv2.imwrite(str(path), image[..., ::-1])
        return path

    def present(self, image: Array) -> dict[str, str]:
        self.save("picture", image).rename(self.folder / "spool" / "picture.jpg")
        return self.next_decision(PATIENCE)

    def next_decision(self, timeout: float) -> dict[str, str]:
        decision: dict[str, str] = json.loads(self._hear("decision", timeout))
        return decision

    def _hear(self, name: str, timeout: float) -> bytes:
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            with suppress(queue.Empty):
                message = self._heard.get(timeout=0.1)
                if message.topic == topic(DEVICE_ID, name):
                    return message.payload
            if self._daemon.poll() is not None:
                raise RetinagateError(f"The daemon stopped.\n{(self.folder / 'daemon.log').read_text()}")
        raise RetinagateError(f"No {name} message came within {timeout:.0f} s.")
