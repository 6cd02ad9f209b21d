"""One retinagate installation in a folder, driven as its users drive it: by commands and a spool."""

import itertools
import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

from retinagate.config.loading import load_config
from retinagate.control.client import NoDaemon, call_daemon
from retinagate.daemon.setup import set_up
from tests.support import eyes
from tests.support.waiting import DEADLINE, wait_until

RETINAGATE = [sys.executable, "-m", "retinagate.cli.main"]


def patched(module, change):
    """A `command` for `Box.start` that first runs the code `change` inside that module."""
    script = f"import {module} as module; exec({change!r}, vars(module)); "
    return [sys.executable, "-c", script + "from retinagate.cli.main import main; main()"]


def retinagate(*arguments, expect=0, **options):
    """Run a command and check its exit status, unless `expect` is None."""
    options.setdefault("input", "")
    done = subprocess.run([*RETINAGATE, *map(str, arguments)], capture_output=True, text=True, **options)
    assert expect in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}{done.stderr}"
    return done


class Box:
    """`settings` is TOML for the top level and further tables; `camera` and `mqtt` add lines to those."""

    def __init__(self, folder, *, device_id="front-door", init=True, **config):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.device_id = device_id
        self.topic = f"retinagate/{device_id}"
        self.config = self.folder / "retinagate.toml"
        self.state_dir = self.folder / "state"
        self.key_file = self.folder / "key"
        self.spool = self.folder / "spool"
        self.process = None
        self._numbers = itertools.count()
        self.configure(**config)
        if init:
            set_up(load_config(self.config))  # what `init` does, without a process for it

    def configure(self, *, broker=None, source=None, settings="", camera="", mqtt=""):
        self.config.write_text(
            f'device_id = "{self.device_id}"\nstate_dir = "{self.state_dir}"\nkey_file = "{self.key_file}"\n'
            f'{settings}\n[camera]\nsource = "{source or f"spool:{self.spool}"}"\n{camera}\n'
            + (f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\n{mqtt}\n' if broker else "")
        )
        self.socket = load_config(self.config).socket_path

    def run(self, *arguments, **options):
        return retinagate("--config", self.config, *arguments, **options)

    def spawn(self, *arguments):
        """A command that runs on, with pipes for what it prints."""
        command = [*RETINAGATE, "--config", str(self.config), *map(str, arguments)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def records(self, **filters):
        """The audit trail, from the running daemon."""
        return self.call("log.read", **filters)["records"]

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def call(self, name, /, files=(), **arguments):
        """Straight to the running daemon: much quicker than a command."""
        return call_daemon(self.socket, name, arguments, files=files, timeout=DEADLINE)

    def start(self, *, command=RETINAGATE, env=None, wait=True, **options):
        """`command` may be another way into `main`, such as one that first installs a fake device."""
        with (self.folder / "daemon.log").open("ab") as log:
            self.process = subprocess.Popen(
                [*command, "--config", str(self.config), "run"],
                stdout=log,
                stderr=log,
                env={**os.environ, **(env or {})},
                **options,
            )
        if wait:
            wait_until(self._is_ready, "the daemon to be ready")
        return self

    def _is_ready(self):
        assert self.process.poll() is None, self.daemon_log()
        try:
            return self.status()["state"] == "running"
        except NoDaemon:
            return False

    def stop(self, how=signal.SIGTERM):
        """Return the daemon's exit status."""
        self.process.send_signal(how)
        return self.process.wait(DEADLINE)

    @contextmanager
    def paused(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def kill(self):
        if self.process:
            self.stop(signal.SIGKILL)

    def daemon_log(self):
        return (self.folder / "daemon.log").read_text()

    def status(self):
        return self.call("health.status")

    def wait_online(self):
        wait_until(lambda: self.status()["broker"]["connected"], "the daemon to reach the broker")
        return self

    def picture(self, image):
        """A file outside the spool. `image` is a sample eye's number, an array, bytes or a path."""
        if isinstance(image, Path):
            return image
        if isinstance(image, int):
            image = eyes.capture(image)
        path = self.folder / f"picture-{next(self._numbers):06}.jpg"
        path.write_bytes(image if isinstance(image, bytes) else eyes.jpeg(image))
        return path

    def enroll(self, name, eye, *options):
        """Enrol two new captures of a sample eye."""
        paths = [self.picture(eye), self.picture(eye)]
        if options or not self.process or self.process.poll() is not None:
            return self.json("enroll", name, *paths, "--consent", *options)
        with ExitStack() as stack:
            files = [stack.enter_context(path.open("rb")) for path in paths]
            return self.call("eyes.enroll", files, name=name, consent=True, labels=[p.name for p in paths])

    def drop(self, image):
        """Put a picture in the spool, as a tethered camera does."""
        picture = self.picture(image)
        arriving = self.folder / "arriving"
        arriving.write_bytes(picture.read_bytes())
        return arriving.rename(self.spool / f"{next(self._numbers):06}{picture.suffix}")

    def present(self, image):
        """Drop a picture and return the door's decision, with or without a broker."""
        before = self.last_decision()
        self.drop(image)
        return wait_until(lambda: (now := self.last_decision()) != before and now, "a decision")

    def answer(self, image):
        """The reason of the decision on that picture."""
        return self.present(image)["reason"]

    def last_decision(self):
        return self.call("door.last_decision")
