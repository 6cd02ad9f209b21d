"""An MQTT broker inside this process, for loopback only."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from amqtt.broker import Broker

HOST = "127.0.0.1"
ANYONE = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}


@contextmanager
def embedded_broker() -> Iterator[int]:
    """Yields its port."""
    for name in ("amqtt", "transitions", "asyncio"):  # they report each client that leaves as an error
        logging.getLogger(name).setLevel(logging.CRITICAL)
    port = free_port()

    async def start() -> Broker:
        broker = Broker(
            {"listeners": {"default": {"type": "tcp", "bind": f"{HOST}:{port}"}}, "plugins": ANYONE}
        )
        await broker.start()
        return broker

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="broker", daemon=True).start()
    broker = asyncio.run_coroutine_threadsafe(start(), loop).result()
    try:
        yield port
    finally:
        asyncio.run_coroutine_threadsafe(broker.shutdown(), loop).result()
        loop.call_soon_threadsafe(loop.stop)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])
