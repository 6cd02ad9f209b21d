import logging
import os
import time

import pytest

from retinagate.config.schema import MqttConfig
from retinagate.mqtt import reporter as reporter_module
from retinagate.mqtt.link import Link
from retinagate.mqtt.reporter import Reporter
from tests.support.broker import Subscriber
from tests.support.waiting import DEADLINE, wait_until


class Numbered:
    def __init__(self, sequence):
        self.sequence = sequence

    def to_json(self):
        return vars(self)


class Trail:
    def __init__(self):
        self.length = self.mark = 0
        self.writable = True

    def undelivered(self, limit):
        return [Numbered(number + 1) for number in range(self.mark, self.length)[:limit]]

    def mark_delivered(self, sequence):
        if not self.writable:
            raise OSError("disk full")
        self.mark = sequence


@pytest.fixture
def trail():
    return Trail()


@pytest.fixture
def config(mosquitto):
    return MqttConfig(host="127.0.0.1", port=mosquitto.port)


@pytest.fixture
def reporter(config, subscriber, trail):
    reporter = Reporter(config, "gate", trail)
    reporter.publish_status({"people": 1})
    reporter.start()
    wait_until(lambda: subscriber.on("availability"))
    yield reporter
    reporter.stop()


def test_state_is_retained_and_a_decision_never(reporter, subscriber, mosquitto):
    reporter.publish_decision({"id": "a"})
    subscriber.wait_for("decision")
    assert subscriber.on("decision")[0].qos == 0
    reporter.stop()
    late = Subscriber(mosquitto.port)
    late.publish("test/end", "{}")
    late.wait_for("end")
    late.close()
    kept = {message.topic: message.payload for message in late.messages if message.retained}
    assert kept.pop("retinagate/gate/availability") == b"offline"
    assert set(kept) == {"retinagate/gate/status", "homeassistant/device/gate/config"}


def test_a_short_freeze_does_not_make_a_grant_late(reporter, subscriber, mosquitto):
    mosquitto.freeze()
    reporter.publish_decision({"id": "during"})
    time.sleep(reporter_module.MAX_DECISION_DELAY + 0.2)
    mosquitto.thaw()
    reporter.publish_decision({"id": "after"})
    assert subscriber.wait_for("decision") == [{"id": "after"}]


def test_home_assistant_is_told_again_when_it_is_born(reporter, subscriber):
    subscriber.publish("homeassistant/status", "online")
    endings = ("gate/config", "gate/status", "gate/availability")  # an announcement is two configs
    wait_until(lambda: [len(subscriber.on(each)) for each in endings] == [4, 2, 2])


def test_a_mark_that_cannot_be_written_repeats_nothing(reporter, subscriber, trail):
    trail.writable, trail.length = False, 250
    subscriber.wait_for("audit", 100)
    trail.writable = True
    wait_until(lambda: trail.mark == 250)
    assert [record["sequence"] for record in subscriber.wait_for("audit", 250)] == list(range(1, 251))


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_dead_network_thread_is_replaced(reporter, subscriber):
    first = reporter.link.connection
    first._client.on_message = lambda *_: 1 / 0
    subscriber.publish("homeassistant/status", "offline")
    wait_until(lambda: reporter.link.connection not in (first, None))
    reporter.publish_decision({"id": "after"})
    assert subscriber.wait_for("decision") == [{"id": "after"}]
    wait_until(lambda: subscriber.on("availability")[-1].payload == b"online")
    assert reporter.alive


def test_a_failing_handler_stops_no_other(config, subscriber, caplog):
    link, heard = Link(config, "test"), []
    link.subscribe("a/+", lambda message: heard.append(1 / int(message.payload)))
    link.start()
    assert wait_until(lambda: link.connection).answers(DEADLINE)
    for number in "02":
        subscriber.publish("a/b", number)
    wait_until(lambda: heard == [0.5])
    link.stop()
    assert [record.levelno for record in caplog.records] == [logging.ERROR]


def test_reconnecting_leaks_no_descriptors(reporter):
    def descriptors():
        return len(os.listdir("/proc/self/fd"))  # noqa: PTH208

    before = descriptors()
    for _ in range(8):
        wait_until(lambda: reporter.link.connection).close()
    wait_until(lambda: reporter.link.connected and descriptors() <= before + 3, timeout=10)


def test_tls_to_a_plain_broker_points_to_the_usual_remedy(mosquitto):
    link = Link(MqttConfig(host="127.0.0.1", port=mosquitto.port, tls=True), "test")
    link.start()
    problem = wait_until(lambda: link.problem)
    link.stop()
    assert "tls = false" in problem and "docs/home-assistant.md" in problem


def test_home_assistants_birth_is_heard_under_another_discovery_prefix(config, subscriber, trail):
    reporter = Reporter(config.model_copy(update={"discovery_prefix": "other"}), "gate", trail)
    reporter.start()
    wait_until(lambda: subscriber.on("availability"))
    subscriber.publish("homeassistant/status", "online")
    wait_until(lambda: len(subscriber.on("gate/config")) == 4)
    reporter.stop()
