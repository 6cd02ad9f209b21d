"""All that one door tells the broker. No method waits for the network."""

import queue
import threading
import time
from collections.abc import Mapping
from functools import partial

from retinagate.config.schema import MqttConfig
from retinagate.mqtt.audit import AuditFeed, AuditSender
from retinagate.mqtt.connection import Message
from retinagate.mqtt.echo import Echo
from retinagate.mqtt.home_assistant import BIRTH_TOPIC, discovery, discovery_topic
from retinagate.mqtt.link import Link
from retinagate.mqtt.topics import encode, topic

MAX_DECISION_DELAY = 1.0  # s from a decision to its sending; later, it is only history


class Reporter:
    def __init__(
        self, config: MqttConfig, device_id: str, audit: AuditFeed, *, has_contact: bool = False
    ) -> None:
        self._has_contact = has_contact
        self._config = config
        self._device_id = device_id
        self._topic = partial(topic, device_id)
        self._offline = Message(self._topic("availability"), b"offline", retained=True)
        self.link = Link(config, f"retinagate-{device_id}", will=self._offline)
        self.link.on_connect(self._introduce)
        self._echo = Echo(self.link, config, device_id)
        self._audit = AuditSender(self.link, self._topic("audit"), audit, self._echo.is_heard)
        self._status: bytes | None = None
        self._decisions: queue.SimpleQueue[tuple[float, bytes] | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._stopping = False
        self._thread = threading.Thread(target=self._send_decisions, name="decision-sender", daemon=True)
        if config.discovery:
            for birth in {BIRTH_TOPIC, f"{config.discovery_prefix}/status"}:
                self.link.subscribe(birth, self._on_home_assistant)

    def start(self) -> None:
        self.link.start()
        self._audit.thread.start()
        self._thread.start()

    def stop(self) -> None:
        with self._lock:
            self._stopping = True
        self._decisions.put(None)
        if self._thread.is_alive():
            self._thread.join(2 * MAX_DECISION_DELAY)
        self._audit.stop()
        if receipt := self.link.publish(self._offline.topic, self._offline.payload, retain=True):
            receipt.wait(1)
        self.link.stop()

    @property
    def alive(self) -> bool:
        """False when only a new process can mend it. An absent broker is no such case."""
        return self.link.alive and self._thread.is_alive() and self._audit.thread.is_alive()

    @property
    def problem(self) -> str | None:
        return self.link.problem or self._echo.problem

    def publish_decision(self, decision: Mapping[str, object]) -> None:
        """Sent now or never. Also wakes the audit trail, which follows the decision."""
        if self.link.connected or not self.link.tried.is_set():
            self._decisions.put((time.monotonic() + MAX_DECISION_DELAY, encode(decision)))

    def publish_status(self, status: Mapping[str, object]) -> None:
        """The newest is kept, and sent again after an outage."""
        with self._lock:
            self._status = encode(status)
            self.link.publish(self._topic("status"), self._status, retain=True)

    def audit_grew(self) -> None:
        """Without this call a new record goes out within half a second."""
        self._audit.wake()

    def _send_decisions(self) -> None:
        for deadline, payload in iter(self._decisions.get, None):  # a late one is skipped at once
            self.link.tried.wait(max(0.0, deadline - time.monotonic()))  # for a fault found at the start
            # A frozen broker would deliver what its socket held when it thaws, so it must answer first.
            connection, remaining = self.link.connection, deadline - time.monotonic()
            if connection and remaining > 0 and connection.answers(remaining) and time.monotonic() < deadline:
                connection.publish(self._topic("decision"), payload, qos=0, retain=False)
            self._audit.wake()

    def _introduce(self) -> None:
        place = discovery_topic(self._config.discovery_prefix, self._device_id)
        with self._lock:
            if self._stopping:
                return
            if self._config.discovery:
                for message in discovery(
                    self._device_id, self._config.requests, has_contact=self._has_contact
                ):
                    self.link.publish(place, encode(message), retain=True)
            if self._status:
                self.link.publish(self._topic("status"), self._status, retain=True)
            self.link.publish(self._offline.topic, b"online", retain=True)

    def _on_home_assistant(self, message: Message) -> None:
        if message.payload == b"online" and not message.retained:
            self._introduce()
