"""A Mosquitto of the test's own on loopback, and a client that keeps what it hears."""

import getpass
import json
import shutil
import signal
import subprocess
import threading
from dataclasses import dataclass

import paho.mqtt.client as mqtt

from tests.support.waiting import DEADLINE, free_port, is_listening, wait_until

MOSQUITTO = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")


class Mosquitto:
    """Keeps nothing across a restart. Change `settings` between `stop` and `start` to reconfigure it."""

    def __init__(self, folder, settings="allow_anonymous true"):
        self.folder = folder
        self.settings = settings
        self.port = free_port()
        self.process = None

    def start(self):
        self.folder.mkdir(exist_ok=True)
        config = self.folder / "mosquitto.conf"
        config.write_text(
            f"user {getpass.getuser()}\nset_tcp_nodelay true\n"
            f"listener {self.port} 127.0.0.1\n{self.settings}\n"
        )
        with (self.folder / "mosquitto.log").open("ab") as log:
            self.process = subprocess.Popen([MOSQUITTO, "-c", config], stdout=log, stderr=log)
        wait_until(lambda: self.process.poll() is not None or is_listening(self.port), "Mosquitto")
        assert self.process.poll() is None, (self.folder / "mosquitto.log").read_text()
        return self

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)


@dataclass(frozen=True)
class Message:
    topic: str
    payload: bytes
    retained: bool
    qos: int

    @property
    def json(self):
        return json.loads(self.payload)


class Subscriber:
    """Subscribed once it is built, and again after each outage."""

    def __init__(self, port, topic="#", prepare=lambda client: None):
        self.messages = []
        self.subscribed = threading.Event()
        self.client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        self.client.on_connect = lambda client, *_: client.subscribe(topic, qos=1)
        self.client.on_subscribe = lambda *_: self.subscribed.set()
        self.client.on_disconnect = lambda *_: self.subscribed.clear()
        self.client.on_message = lambda _client, _data, message: self.messages.append(
            Message(message.topic, message.payload, bool(message.retain), message.qos)
        )
        self.client.reconnect_delay_set(0.05, 0.05)
        prepare(self.client)
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        assert self.subscribed.wait(DEADLINE), "the broker did not take the subscription"

    def on(self, ending):
        """The messages so far whose topic ends so, such as "decision" or "response/open"."""
        return [message for message in list(self.messages) if message.topic.endswith("/" + ending)]

    def json(self, ending):
        return [message.json for message in self.on(ending) if message.payload]

    def wait_for(self, ending, count=1):
        """All JSON messages on that topic, once there are at least `count`."""
        wait_until(lambda: len(self.on(ending)) >= count, f"{count} messages on {ending}")
        return self.json(ending)

    def publish(self, topic, payload, retain=False):
        body = payload if isinstance(payload, bytes | str) else json.dumps(payload)
        self.client.publish(topic, body, qos=1, retain=retain).wait_for_publish(DEADLINE)

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()
