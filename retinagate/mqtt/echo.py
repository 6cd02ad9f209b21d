"""Whether the broker passes on what a door says. MQTT 3.1.1 acknowledges even what an ACL discards."""

import time

from retinagate.config.schema import MqttConfig
from retinagate.mqtt.connection import Connection, Message
from retinagate.mqtt.link import Link
from retinagate.mqtt.topics import topic

PATIENCE = 5.0  # s without the echo, before it is a problem


class Echo:
    """Unless its account is known to be named for it, the door must hear its own `online` come back."""

    def __init__(self, link: Link, config: MqttConfig, device_id: str) -> None:
        self._link, self._topic = link, topic(device_id, "availability")
        # A broker may take the account from the certificate, and ignore the user name.
        self._in_doubt = config.username != device_id or config.cert_file is not None
        self._heard_on: Connection | None = None
        self._connected = time.monotonic()
        if self._in_doubt:
            link.subscribe(self._topic, self._on_availability)
            link.on_connect(self._on_connect)

    def is_heard(self, connection: Connection) -> bool:
        return not self._in_doubt or self._heard_on is connection

    @property
    def problem(self) -> str | None:
        connection = self._link.connection
        if connection is None or self.is_heard(connection) or time.monotonic() - self._connected < PATIENCE:
            return None
        return (
            "The broker seems to discard this door's messages, so its audit records wait. Set mqtt.username "
            "or the certificate's name "
            f"to the device_id, and let this account read and write {self._topic}."
        )

    def _on_connect(self) -> None:
        self._connected = time.monotonic()

    def _on_availability(self, message: Message) -> None:
        if message.payload == b"online" and not message.retained:
            self._heard_on = self._link.connection
