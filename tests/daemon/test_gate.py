"""The gate and the audit trail when the disk or the relay fails, with no daemon around them."""

import json
import os
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest

from retinagate.access.attempt import Finding
from retinagate.access.audit import Kind
from retinagate.access.decision import Reason
from retinagate.config.loading import load_config
from retinagate.config.schema import MqttConfig
from retinagate.control import remote
from retinagate.control.calls.health import current_status
from retinagate.control.calls.terminal import login
from retinagate.control.protocol import Caller
from retinagate.daemon.run import _build_devices
from retinagate.daemon.wiring import build_service, open_store
from retinagate.hardware.camera.sources import started_camera
from retinagate.mqtt.connection import Message
from retinagate.mqtt.link import Link
from retinagate.storage.errors import StoreError
from retinagate.storage.history import History
from tests.hardware.wiring import CONTACT
from tests.mqtt.remote import request
from tests.storage.helpers import enrol
from tests.support.waiting import wait_until


@pytest.fixture
def service(box):
    with open_store(config := load_config(box.config)) as store:
        yield build_service(config, store)


@pytest.fixture
def wired(make_box, wiring):
    config = load_config(make_box(settings='[terminal]\nservices = ["sudo"]\n' + wiring.settings()).config)
    with open_store(config) as store:
        devices = _build_devices(config, store, threading.Event())
        devices.lines.start()
        yield build_service(config, store, devices)
        devices.lines.stop()


@contextmanager
def unwritable(store):
    """SQLite's pragma would end with its connection, which the store makes anew after such a fault."""
    connect = store.database._connect

    def read_only():
        (connection := connect()).execute("PRAGMA query_only = ON")
        return connection

    store.database._connect = read_only
    yield
    store.database._connect = connect
    store.database.rows("PRAGMA query_only = OFF")


def test_a_lockdown_holds_while_the_disk_refuses_it_and_is_stored_later(service):
    store, gate = service.store, service.gate
    with unwritable(store):
        with pytest.raises(StoreError, match="in lockdown all the same"):
            gate.set_lockdown(True, "uid 0")
        with pytest.raises(StoreError):
            gate.set_lockdown(False, "uid 0")
    recovered = datetime.now(UTC)
    store.health.catch_up()
    assert gate.decide(Finding(Reason.LOCAL_OPEN)).reason is Reason.LOCKDOWN
    assert current_status(service)["lockdown"]
    gate.save_state()
    (record,) = store.audit.read(kind=Kind.LOCKDOWN)
    assert store.lockdown and record.time <= recovered


@pytest.fixture
def link(mosquitto):
    link = Link(MqttConfig(host="127.0.0.1", port=mosquitto.port), "test")
    link.start()
    wait_until(lambda: link.connected)
    yield link
    link.stop()


def send(service, link, name):
    message = Message(f"retinagate/front-door/request/{name}", json.dumps(request()).encode())
    remote.RequestHandler(service, link, [name]).answer(message)


def test_a_remote_lockdown_needs_no_disk(service, link):
    with unwritable(service.store):
        send(service, link, "lockdown")
    assert service.gate.lockdown


def test_a_request_is_refused_if_the_broker_does_not_say_whether_it_is_retained(
    service, link, mosquitto, monkeypatch
):
    monkeypatch.setattr(remote, "CONNECT_TIMEOUT", 0.05)
    mosquitto.freeze()
    send(service, link, "open")
    mosquitto.thaw()
    assert [(each.event.kind, each.event.reason) for each in service.store.audit.read()] == [
        (Kind.REQUEST_DROPPED, "retained")
    ]


def test_a_sites_lockdown_ends_a_pulse_and_only_the_site_lifts_it(wired, monkeypatch):
    holds, relay = [], wired.devices.lines._relay
    monkeypatch.setattr(
        relay, "hold", lambda seconds, hold=relay.hold: holds.append(seconds) or hold(seconds)
    )
    wired.gate.decide(Finding(Reason.LOCAL_OPEN))
    wired.store.set_site_lockdown(True, "station")
    wired.gate.set_lockdown(False, "uid 0")
    assert wired.gate.decide(Finding(Reason.LOCAL_OPEN)).reason is Reason.LOCKDOWN
    assert holds == [wired.config.door.pulse_seconds, 0]


def test_a_grant_that_the_relay_did_not_follow_is_not_on_record(wired):
    store = wired.store
    ada = enrol(store, "Ada")
    wired.devices.lines._relay.close()
    decision = wired.gate.decide(Finding(Reason.MATCH, ada.id))
    (record,) = store.audit.read(kind=Kind.DECISION)
    assert decision.reason == record.event.reason == Reason.RELAY_FAULT
    assert (record.event.id, record.user) == (decision.id, "Ada")
    assert History(store, "door").last_entry(ada.id) is None and store.audit.verify().intact


def test_the_contact_waits_for_no_database_and_its_events_keep_their_time(wired, wiring):
    store, lines = wired.store, wired.devices.lines
    wait_until(lambda: lines.state == "closed")
    with store.database.lock:
        for level, state in ((1, "open"), (0, "closed")) * 2:
            wiring.set(CONTACT, level)
            wait_until(lambda state=state: lines.state == state)
    with unwritable(store):
        store.health.catch_up()
    recovered = datetime.now(UTC)
    time.sleep(0.002)  # the trail counts milliseconds
    store.health.catch_up()
    assert [(each.event.reason, each.time <= recovered) for each in store.audit.read()] == [
        ("store_fault", True),
        ("forced_open", True),
        ("forced_open", True),
        ("store_fault", False),
    ]


def test_a_box_with_a_relay_serves_no_login(wired):
    enrol(wired.store, "Ada", account="ada")
    answer = login(wired, Caller(os.getuid(), True), "ada", "sudo")
    assert answer == {"match": False, "reason": "drives_a_lock"}


def test_a_spooled_file_from_the_future_leaves_the_status_valid_json(service, box, monkeypatch):
    box.drop(b"picture")
    with monkeypatch.context() as patch, started_camera(service.config.camera) as camera:
        patch.setattr(time, "time", lambda real=time.time: real() - 3600)
        frame = camera.next_frame(0)
    assert frame.refusal.code == Reason.STALE_IMAGE
    json.dumps(frame.taken, allow_nan=False)
    service.gate.decide(Finding(Reason.STALE_IMAGE), taken=frame.taken)
    service.gate.decide(
        Finding(Reason.UNREADABLE), taken=time.monotonic() - 2
    )  # the spool waited for its rest
    assert current_status(service)["latency_ms"]["p50"] is None
