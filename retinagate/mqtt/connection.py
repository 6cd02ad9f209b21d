"""One connection to the broker. It is never reopened, so nothing that it held can be sent late."""

import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from retinagate.config.schema import MqttConfig
from retinagate.errors import RetinagateError, UsageError, failing_as

CONNECT_TIMEOUT = 5.0  # s
MAX_UNACKNOWLEDGED = 2000  # messages; a sender of more waits for its receipts
UNUSED_TOPIC = "retinagate/none"
PLAIN_BROKER_HINT = (
    "If the broker has no TLS, as Home Assistant's usually has not, set `tls = false` and `port = 1883` "
    "under [mqtt]; see docs/home-assistant.md."
)

TLS_BROKER_HINT = "If it expects TLS, set `tls = true` under [mqtt]."


class NoAnswer(RetinagateError):
    """The broker did not answer in time, which says nothing about what it holds."""


@dataclass(frozen=True)
class Message:
    topic: str
    payload: bytes
    retained: bool = False


@dataclass(frozen=True)
class Receipt:
    _info: MQTTMessageInfo
    _closed: threading.Event

    def wait(self, timeout: float) -> bool:
        """True once the broker has acknowledged the message; False at once when the connection ends."""
        deadline = time.monotonic() + timeout
        with suppress(RuntimeError):  # paho's word for a message that was lost
            while not (self._info.is_published() or self._closed.is_set()) and time.monotonic() < deadline:
                self._info.wait_for_publish(min(0.1, timeout))
            return self._info.is_published()
        return False


class Connection:
    def __init__(
        self,
        config: MqttConfig,
        client_id: str,
        will: Message | None = None,
        receive: Callable[[Message], None] = lambda message: None,
    ) -> None:
        self._config = config
        self._receive = receive
        self.closed = threading.Event()
        self._answer = threading.Condition()
        self._verdict: ReasonCode | None = None
        self._last_unsubscribed = 0
        self._asking = threading.Lock()
        self._retained: dict[str, bytes | None] = {}
        self._largest: tuple[int, Receipt] | None = None  # of the messages sent, in bytes
        self._network: threading.Thread | None = None
        self._client = client = Client(CallbackAPIVersion.VERSION2, client_id, reconnect_on_failure=False)
        client.connect_timeout = CONNECT_TIMEOUT
        client.max_queued_messages_set(MAX_UNACKNOWLEDGED)
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_message, client.on_unsubscribe = self._on_message, self._on_unsubscribe
        client.on_publish = self._on_publish
        if will:
            client.will_set(will.topic, will.payload, qos=1, retain=will.retained)

    def open(self, *, worked_before: bool = False) -> None:
        """Blocks for a few seconds at most. Secrets are read anew, so that a mended file needs no restart."""
        if self._config.username:
            self._client.username_pw_set(self._config.username, _password(self._config))
        if self._config.uses_tls:
            self._client.tls_set_context(_tls_context(self._config))
        try:
            self._client.connect(*self._config.address, keepalive=self._config.keepalive_seconds)
        except (OSError, UnicodeError) as error:
            raise self._unreachable(_explain(error, self._config, worked_before)) from None
        self._set_option(socket.TCP_NODELAY)
        self._client.loop_start()
        self._network = self._client._thread  # paho has no public way to see its thread die
        with self._answer:
            self._answer.wait_for(lambda: self._verdict is not None or self.closed.is_set(), CONNECT_TIMEOUT)
        if self._verdict is None:
            hint = "" if self._config.uses_tls or worked_before else f" {TLS_BROKER_HINT}"
            raise self._unreachable(f"it does not answer.{hint}")
        if self._verdict.is_failure:
            raise self._unreachable(f"it refuses this client ({self._verdict}). Check username and password.")

    @property
    def healthy(self) -> bool:
        return not self.closed.is_set() and self._network is not None and self._network.is_alive()

    def close(self) -> None:
        """Say goodbye if the broker listens, which cancels the will; then cut the line."""
        if self.healthy:
            self._client.disconnect()
            self.closed.wait(0.5)
        self.closed.set()
        if isinstance(line := self._client.socket(), socket.socket):
            with suppress(OSError):
                socket.socket.shutdown(line, socket.SHUT_RDWR)
        if self._network:
            self._network.join(1)
        # The callbacks tie a cycle, and paho closes its sockets only when it is collected.
        client = self._client
        client.on_connect = client.on_disconnect = client.on_message = None
        client.on_unsubscribe = client.on_publish = None

    def subscribe(self, pattern: str, qos: int) -> None:
        self._client.subscribe(pattern, qos)

    def unsubscribe(self, pattern: str) -> None:
        self._client.unsubscribe(pattern)

    def publish(self, topic: str, payload: bytes, qos: int, retain: bool) -> Receipt | None:
        info = self._client.publish(topic, payload, qos, retain)
        if info.rc != MQTTErrorCode.MQTT_ERR_SUCCESS:
            return None
        receipt = Receipt(info, self.closed)
        if qos and (self._largest is None or len(payload) > self._largest[0]):
            self._largest = len(payload), receipt
        return receipt

    @property
    def unaccepted_size(self) -> int | None:
        """The bytes of the largest message that was sent, if the broker has not acknowledged it."""
        return self._largest[0] if self._largest and not self._largest[1].wait(0) else None

    def answers(self, timeout: float, topic: str = UNUSED_TOPIC) -> bool:
        """A round trip. Unsubscribing needs no permission, and MQTT obliges the broker to answer it."""
        with self._asking:
            _, number = self._client.unsubscribe(topic)
            with self._answer:
                self._answer.wait_for(
                    lambda: self._last_unsubscribed == number or self.closed.is_set(), timeout
                )
            return self._last_unsubscribed == number

    def retained(self, topic: str, timeout: float) -> bytes | None:
        """What the broker retains under a topic that no subscription names exactly.

        MQTT lets a broker send it after its answer. It then comes as any other message, flagged as retained.
        """
        self._retained[topic] = None
        self._client.subscribe(topic, 0)
        answered, payload = self.answers(timeout, topic), self._retained.pop(topic)
        if payload is None and not answered:
            raise NoAnswer(f"The broker did not answer within {timeout:g} s.")
        return payload

    def _unreachable(self, cause: str) -> RetinagateError:
        host, port = self._config.address
        return RetinagateError(f"Broker {host}:{port}: {cause}")

    def _set_option(self, option: int) -> None:
        if isinstance(line := self._client.socket(), socket.socket):
            with suppress(OSError):
                line.setsockopt(socket.IPPROTO_TCP, option, 1)

    def _on_connect(self, _client: Client, _data: Any, _flags: Any, verdict: ReasonCode, _more: Any) -> None:
        with self._answer:
            self._verdict = verdict
            self._answer.notify_all()

    def _on_disconnect(self, *_: Any) -> None:
        with self._answer:
            self.closed.set()
            self._answer.notify_all()

    def _on_unsubscribe(self, _client: Client, _data: Any, number: int, *_: Any) -> None:
        with self._answer:
            self._last_unsubscribed = number
            self._answer.notify_all()

    def _on_publish(self, *_: Any) -> None:
        self._set_option(socket.TCP_QUICKACK)  # else a broker with Nagle's rule holds its next answer 40 ms

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        if message.retain and message.topic in self._retained:
            self._retained[message.topic] = bytes(message.payload)
        else:
            self._receive(Message(message.topic, bytes(message.payload), bool(message.retain)))


def _password(config: MqttConfig) -> str | None:
    if config.password_file is None:
        return config.password.get_secret_value() if config.password else None
    try:
        return config.password_file.read_text("utf-8-sig").rstrip("\n")
    except OSError as error:
        raise UsageError(f"Cannot read mqtt.password_file {config.password_file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"mqtt.password_file {config.password_file} is not UTF-8 text") from None


def _tls_context(config: MqttConfig) -> ssl.SSLContext:
    with failing_as(UsageError, f"Cannot load mqtt.ca_file {config.ca_file}, which must be in PEM form"):
        context = ssl.create_default_context(cafile=config.ca_file)
    if config.cert_file:
        keys = f"mqtt.cert_file {config.cert_file} or mqtt.key_file {config.key_file or '(none)'}"
        with failing_as(UsageError, f"Cannot load {keys}, which must be in PEM form"):
            context.load_cert_chain(config.cert_file, config.key_file, password="")  # never prompt
    return context


def _explain(error: OSError | UnicodeError, config: MqttConfig, worked_before: bool) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return (
            f"its certificate is not trusted ({error.verify_message}). Set mqtt.ca_file to the authority "
            "that signed it, use a host name that it lists, and check this box's clock."
        )
    if isinstance(error, socket.gaierror | UnicodeError):
        return "no such host is known. Check mqtt.host."
    cause = error.strerror or str(error)
    advice = "Check that it runs, and mqtt.host and mqtt.port."
    if config.uses_tls and not worked_before and _may_lack_tls(error, config):
        return f"no TLS connection ({cause}). {advice} {PLAIN_BROKER_HINT}"
    return f"no connection ({cause}). {advice}"


def _may_lack_tls(error: OSError, config: MqttConfig) -> bool:
    """Advice to turn TLS off is not for a broker that is known to have it, or is merely down."""
    if config.ca_file or config.cert_file:
        return False
    handshake_failed = isinstance(error, ssl.SSLError | ConnectionResetError)
    only_by_default = config.tls is None and config.port in (None, 1883)
    return handshake_failed or only_by_default
