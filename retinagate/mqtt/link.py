"""A broker connection that mends itself, and on which no caller ever waits."""

import logging
import math
import queue
import random
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial

from paho.mqtt.client import topic_matches_sub

from retinagate.config.schema import MqttConfig
from retinagate.errors import RetinagateError
from retinagate.mqtt.connection import Connection, Message, Receipt

log = logging.getLogger(__name__)

FIRST_RETRY, LAST_RETRY = 0.2, 3.0  # s
STEADY = 10.0  # s after which a connection counts as having held
MAX_DROPS = 4  # connections in a row that did not hold, before a cause is named
TWIN = "The broker keeps dropping this box. Check that no other box has the same device_id."
OVERSIZED = (
    "The broker keeps dropping this box when it sends a message of about {} kB. "
    "Raise the broker's limit, which is max_packet_size in Mosquitto."
)
MAX_BACKLOG_BYTES = 32 * 2**20  # received and not yet handled; more is dropped
MESSAGE_OVERHEAD = 500  # bytes that a waiting message costs beside its topic and payload


class Link:
    """Nothing is kept across an outage: senders publish again in `on_connect`.

    Handlers and `on_connect` callbacks run one after another on the link's own thread, not the network's.
    They may block and wait for receipts; their exceptions are logged.
    """

    def __init__(self, config: MqttConfig, client_id: str, will: Message | None = None) -> None:
        self._connect = partial(Connection, config, client_id, will, self._receive)
        self._connection: Connection | None = None
        self._handlers: dict[str, tuple[Callable[[Message], None], int]] = {}
        self._greeters: list[Callable[[], None]] = []
        self._work: queue.SimpleQueue[tuple[Callable[[], None], int] | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._backlog = 0
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=self._stay_connected, name="broker", daemon=True),
            threading.Thread(target=self._handle, name="broker-handlers", daemon=True),
        ]
        self.tried = threading.Event()  # set once the first try to connect has ended, either way
        self.problem: str | None = None  # why the broker is away, with the remedy
        self._drops: deque[int | None] = deque(maxlen=MAX_DROPS)  # each with the size that was not accepted

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """A clean goodbye: the broker does not publish the will."""
        self._stopping.set()
        self._work.put(None)
        if connection := self._connection:
            connection.close()
        if self._threads[1].is_alive() and self._threads[1] is not threading.current_thread():
            self._threads[1].join(2)

    @property
    def alive(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    @property
    def connected(self) -> bool:
        return self.connection is not None

    @property
    def connection(self) -> Connection | None:
        """For a series of messages that must not continue on a later connection."""
        connection = self._connection
        return connection if connection and connection.healthy else None

    def on_connect(self, callback: Callable[[], None]) -> None:
        """Called after every connection, once the subscriptions are sent and before their first message."""
        self._greeters.append(callback)

    def subscribe(self, pattern: str, handler: Callable[[Message], None], qos: int = 1) -> None:
        """Holds across connections. Subscribing again makes the broker resend what it retains."""
        with self._lock:
            self._handlers = self._handlers | {pattern: (handler, qos)}
            if connection := self.connection:
                connection.subscribe(pattern, qos)

    def unsubscribe(self, pattern: str) -> None:
        with self._lock:
            self._handlers = {other: entry for other, entry in self._handlers.items() if other != pattern}
            if connection := self.connection:
                connection.unsubscribe(pattern)

    def publish(self, topic: str, payload: bytes, *, qos: int = 1, retain: bool = False) -> Receipt | None:
        """None means dropped: the broker is away, or too many messages are unacknowledged."""
        connection = self.connection
        return connection.publish(topic, payload, qos, retain) if connection else None

    def _stay_connected(self) -> None:
        delay, worked_before = FIRST_RETRY, False
        while not self._stopping.is_set():
            connection = self._connect()
            try:
                connection.open(worked_before=worked_before)
                worked_before = True
                self._serve(connection)
                self._drops.append(connection.unaccepted_size)
                delay = LAST_RETRY if self._cause_of_drops else FIRST_RETRY
                self._report(self._cause_of_drops or "The connection to the broker was lost.")
            except RetinagateError as error:
                self._drops.clear()
                self._report(str(error))
            finally:
                self._connection = None
                connection.close()
            self._stopping.wait(delay * random.uniform(0.7, 1.0))  # a site's doors do not return in step
            delay = min(2 * delay, LAST_RETRY)

    @property
    def _cause_of_drops(self) -> str | None:
        """A broker hangs up on a packet that is too large, and when another comes with the same client id.

        It does not say which, but in the second case it has accepted what it was sent.
        """
        if len(self._drops) < MAX_DROPS:
            return None
        sizes = [size for size in self._drops if size]
        return OVERSIZED.format(math.ceil(max(sizes) / 1000)) if len(sizes) == MAX_DROPS else TWIN

    def _serve(self, connection: Connection) -> None:
        with self._lock:  # which `_receive` takes too, so the greeters come before any message
            for pattern, (_, qos) in self._handlers.items():
                connection.subscribe(pattern, qos)
            self._connection, self.problem = connection, self._cause_of_drops
            for greeter in self._greeters:
                self._work.put((greeter, 0))
        self.tried.set()
        if not self._cause_of_drops:
            log.info("Connected to the broker")
        began = time.monotonic()
        while connection.healthy and not self._stopping.is_set():
            if time.monotonic() - began > STEADY:
                self._drops.clear()
                self.problem = None
            connection.closed.wait(0.5)

    def _report(self, problem: str) -> None:
        if problem != self.problem and not self._stopping.is_set():
            log.warning("%s", problem)
        self.problem = problem
        self.tried.set()

    def _receive(self, message: Message) -> None:
        size = len(message.payload) + len(message.topic) + MESSAGE_OVERHEAD
        for pattern, (handler, _) in self._handlers.items():
            if topic_matches_sub(pattern, message.topic):
                with self._lock:
                    if self._backlog + size > MAX_BACKLOG_BYTES:
                        return
                    self._backlog += size
                self._work.put((partial(handler, message), size))

    def _handle(self) -> None:
        while (work := self._work.get()) and not self._stopping.is_set():
            job, size = work
            try:
                job()
            except Exception:
                log.exception("Handling a message from the broker failed")
            with self._lock:
                self._backlog -= size
