"""The real daemon in a temporary folder, and a subscriber that hears it through the broker."""

import json
import queue
import secrets
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import cv2

from retinagate.config.loading import load_config
from retinagate.config.schema import MqttConfig
from retinagate.control.client import call_daemon
from retinagate.demo.broker import HOST, embedded_broker, free_port
from retinagate.demo.camera import DemoCamera, demo_camera
from retinagate.errors import RetinagateError
from retinagate.mqtt.connection import Message
from retinagate.mqtt.link import Link
from retinagate.mqtt.topics import topic
from retinagate.recognition.picture.images import Array

DEVICE_ID = "demo-door"
OPERATOR = "demo"
PATIENCE = 120.0  # s; a small board loads the libraries slowly
CONFIG = f"""device_id = "{DEVICE_ID}"
state_dir = "state"
key_file = "key"
[camera]
source = "http://{HOST}:{{camera}}/video"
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
        camera = cleanup.enter_context(demo_camera())
        yield DemoDoor(folder, cleanup.enter_context(embedded_broker()), camera, cleanup)


class DemoDoor:
    def __init__(self, folder: Path, port: int, camera: DemoCamera, cleanup: ExitStack) -> None:
        self.folder, self.port, self.camera, self._cleanup = folder, port, camera, cleanup
        self.config = folder / "retinagate.toml"
        self._program = [sys.executable, "-P", "-m", "retinagate.cli.main", "--config", str(self.config)]
        self._heard: queue.SimpleQueue[Message] = queue.SimpleQueue()

        self.config.write_text(CONFIG.format(port=self.port, camera=camera.port))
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
        self._await_daemon()
        self.notices: queue.SimpleQueue[dict[str, str]] = queue.SimpleQueue()  # what `watch` would show
        self._socket = load_config(self.config).socket_path
        threading.Thread(target=self._watch, daemon=True).start()

    def call(self, name: str, /, say: Callable[[str], None] = lambda text: None, **arguments: Any) -> Any:
        return call_daemon(self._socket, name, arguments, say=say)

    def command(self, *arguments: str | Path) -> str:
        done = subprocess.run([*self._program, *arguments], capture_output=True, text=True)
        if done.returncode:
            raise RetinagateError(f"`retinagate {arguments[0]}` failed. {done.stderr.strip()}")
        return done.stdout.strip()

    def start_console(self) -> tuple[str, str]:
        """Its address, and a passphrase for OPERATOR that lasts as long as this door."""
        passphrase = "-".join(secrets.token_hex(2) for _ in range(4))
        self.call("operators.add", name=OPERATOR, role="admin", passphrase=passphrase)
        address, log = f"{HOST}:{free_port()}", self.folder / "console.log"
        with log.open("wb") as file:
            console = subprocess.Popen([*self._program, "console", "--listen", address], stderr=file)
        self._cleanup.callback(console.wait)
        self._cleanup.callback(console.terminate)
        while address not in log.read_text():
            if console.poll() is not None:
                raise RetinagateError(f"The console did not start. {log.read_text().strip()}")
            time.sleep(0.05)
        return f"http://{address}/", passphrase

    def save(self, name: str, image: Array) -> Path:
        path = self.folder / f"{name}.jpg"
        cv2.imwrite(str(path), image[..., ::-1])
        return path

    def _watch(self) -> None:
        with suppress(RetinagateError):  # `decisions` reports a daemon that has stopped
            self.call("door.watch", lambda text: self.notices.put(json.loads(text)))

    def decisions(self) -> Iterator[dict[str, str]]:
        """Those that have come, after a moment's wait."""
        with suppress(queue.Empty):
            if (message := self._heard.get(timeout=0.1)).topic == topic(DEVICE_ID, "decision"):
                yield json.loads(message.payload)
        self._require_daemon()

    def _require_daemon(self) -> None:
        if self._daemon.poll() is not None:
            raise RetinagateError(f"The daemon stopped.\n{(self.folder / 'daemon.log').read_text()}")

    def _await_daemon(self) -> None:
        deadline = time.monotonic() + PATIENCE
        while self._heard.empty():
            self._require_daemon()
            if time.monotonic() > deadline:
                raise RetinagateError(f"The daemon did not reach the broker within {PATIENCE:.0f} s.")
            time.sleep(0.1)
