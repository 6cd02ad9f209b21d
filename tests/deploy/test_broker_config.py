"""The daemon against the shipped Mosquitto config; only its folder and its port are the test's own."""

import shutil
import subprocess
from pathlib import Path

import pytest

from retinagate.access.audit import Event, Kind
from retinagate.config.schema import MqttConfig
from retinagate.mqtt import echo
from retinagate.mqtt.reporter import Reporter
from retinagate.storage.store import Store
from tests.mqtt.remote import request, send
from tests.storage.helpers import KEY
from tests.support.box import retinagate
from tests.support.broker import MOSQUITTO, Mosquitto, Subscriber
from tests.support.waiting import wait_until

SHIPPED = Path(__file__).parents[2] / "deploy/mosquitto"
USERS = ("front-door", "back-door", "station", "homeassistant", "monitor", "front-door-reader")


@pytest.fixture
def broker(tmp_path):
    if not (MOSQUITTO and shutil.which("openssl")):
        pytest.skip("needs Mosquitto and openssl")
    folder = tmp_path / "broker"
    subprocess.run([SHIPPED / "make-certificates.sh", folder, "broker.example", "127.0.0.1"], check=True)
    shutil.copy(SHIPPED / "acl", folder)
    (folder / "passwords").write_text("".join(f"{user}:secret-of-{user}\n" for user in USERS))
    subprocess.run(["mosquitto_passwd", "-U", folder / "passwords"], check=True)
    shipped = (SHIPPED / "retinagate.conf").read_text().replace("/etc/mosquitto/retinagate", str(folder))
    broker = Mosquitto(folder, shipped.replace("listener 8883\n", "")).start()
    yield broker
    broker.stop()


@pytest.fixture
def connect(broker):
    clients = []

    def connect(user):
        def prepare(client):
            client.tls_set(str(broker.folder / "ca.crt"))
            client.username_pw_set(user, f"secret-of-{user}")

        clients.append(Subscriber(broker.port, prepare=prepare))
        return clients[-1]

    yield connect
    for client in clients:
        client.close()


def account(broker, user):
    (broker.folder / f"{user}.password").write_bytes(f"secret-of-{user}\r\n".encode())
    return (
        f'ca_file = "{broker.folder}/ca.crt"\nusername = "{user}"\n'
        f'password_file = "{broker.folder}/{user}.password"\n'
    )


def test_a_door_works_over_tls_under_the_acl(broker, connect, make_box):
    home, monitor = connect("homeassistant"), connect("monitor")
    door = make_box(broker=broker, mqtt=account(broker, "front-door") + 'requests = ["open"]')
    door.start().wait_online().enroll("ada", 0)
    door.drop(0)
    assert home.wait_for("decision")[0]["user"] == "ada"
    assert home.wait_for("device/front-door/config")
    assert send(home, "open", request())["ok"]
    assert monitor.wait_for("audit")
    options = ("--username", "monitor", "--password-file", broker.folder / "monitor.password")
    account(broker, "monitor")
    assert [each["online"] for each in door.json("monitor", *options)] == [True]


def test_a_certificate_from_an_unknown_authority_is_refused(broker, make_box):
    door = make_box(broker=broker, mqtt="tls = true").start()
    wait_until(lambda: "certificate is not trusted" in door.daemon_log())
    assert not door.status()["broker"]["connected"]


def test_renewing_the_certificate_keeps_the_authority(broker, connect):
    authority = (broker.folder / "ca.crt").read_bytes()
    broker.stop()
    subprocess.run([SHIPPED / "make-certificates.sh", broker.folder, "127.0.0.1", "::1"], check=True)
    broker.start()
    assert connect("monitor").subscribed.is_set()
    assert (broker.folder / "ca.crt").read_bytes() == authority


DOORS = {"front-door", "back-door", "station"}
RIGHTS = {  # topic: (who may write it, who may read it)
    "retinagate/front-door/decision": ({"front-door"}, {"homeassistant", "monitor"}),
    "retinagate/front-door/audit": ({"front-door"}, {"monitor"}),
    "retinagate/front-door/status": ({"front-door"}, {"homeassistant", "monitor"}),
    "retinagate/front-door/request/open": ({"homeassistant"}, {"front-door"}),
    "retinagate/front-door/request/verify": ({"homeassistant", "front-door-reader"}, {"front-door"}),
    "retinagate/homeassistant/decision": (set(), set()),
    "retinagate/monitor/decision": (set(), set()),
    "retinagate/front-door-reader/decision": (set(), set()),
    "retinagate-site/s/station/people/1": ({"station"}, DOORS),
    "retinagate-site/s/station/progress": ({"station"}, DOORS | {"monitor"}),
    "retinagate-site/s/doors/back-door/state": ({"back-door"}, {"station"}),
}


def test_the_acl_gives_each_client_its_rights_and_no_more(connect):
    clients = {user: connect(user) for user in USERS}
    for topic in RIGHTS:
        for user, client in clients.items():
            client.publish(topic, user)
    for client in clients.values():
        client.publish("nowhere", "a round trip, behind all that the broker had for this client")
    for topic, (writers, readers) in RIGHTS.items():
        heard = {
            (message.payload.decode(), reader)
            for reader, client in clients.items()
            for message in client.messages
            if message.topic == topic
        }
        assert heard == {(writer, reader) for writer in writers for reader in readers}, topic


def test_a_refused_password_is_reported_and_never_shown(broker, make_box):
    login = f'ca_file = "{broker.folder}/ca.crt"\nusername = "front-door"\npassword = "hunter2"'
    door = make_box(broker=broker, mqtt=login).start()
    wait_until(lambda: "refuses this client" in door.daemon_log())
    said = door.daemon_log() + door.run("status").stdout + door.run("doctor", expect=4).stdout
    assert said.count("Check username and password") >= 3
    assert "hunter2" not in said


def test_doctor_warns_of_an_account_whose_messages_the_acl_discards(broker, make_box):
    checks = make_box(broker=broker, mqtt=account(broker, "back-door")).json("doctor")["checks"]
    assert checks[-1]["result"] == "warning" and "discards" in checks[-1]["detail"]


def test_audit_records_wait_while_the_acl_discards_them(broker, connect, make_box):
    monitor = connect("monitor")
    door = make_box(broker=broker, mqtt=account(broker, "back-door")).start()
    wait_until(lambda: any("mqtt.username" in each for each in door.status()["problems"]))
    door.stop()
    door.configure(broker=broker, mqtt=account(broker, "front-door"))
    door.start()
    assert monitor.wait_for("audit")[0]["sequence"] == 1


@pytest.mark.parametrize(("name", "delivered"), [("back-door", False), ("front-door", True)])
def test_under_certificate_login_only_what_the_acl_lets_through_is_delivered(
    broker, tmp_path, monkeypatch, name, delivered
):
    cert, key, ca = tmp_path / "door.crt", tmp_path / "door.key", broker.folder / "ca.crt"
    command = "openssl req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    files = ("-keyout", key, "-out", cert, "-CA", ca, "-CAkey", ca.with_suffix(".key"))
    subprocess.run([*command.split(), "-subj", f"/CN={name}", *files], check=True)
    broker.stop()
    broker.settings += f"\ncafile {ca}\nrequire_certificate true\nuse_identity_as_username true"
    config = MqttConfig(host="127.0.0.1", port=broker.start().port, ca_file=ca, cert_file=cert, key_file=key)
    monkeypatch.setattr(echo, "PATIENCE", 0.5)
    with Store.create(tmp_path / "state", KEY) as store:
        store.record(Event(Kind.STARTED))
        reporter = Reporter(config, "front-door", store.audit)
        reporter.start()
        wait_until(
            lambda: not store.audit.backlog or (not delivered and "discard" in (reporter.problem or ""))
        )
        reporter.stop()
        assert store.audit.backlog == (0 if delivered else 1)


def test_another_username_does_no_harm_without_an_acl(make_box, mosquitto, subscriber):
    door = make_box(broker=mosquitto, mqtt='username = "shared"\npassword = "x"').start()
    assert subscriber.wait_for("audit")[0]["sequence"] == 1
    assert door.status()["problems"] == []


def test_a_missing_authority_is_named_by_its_path(broker, make_box, tmp_path):
    door = make_box(broker=broker, mqtt=f'ca_file = "{tmp_path}/none.crt"')
    assert f"{tmp_path}/none.crt" in door.run("doctor", expect=None).stdout


def test_monitor_with_a_doors_account_does_not_call_doors_offline(broker, connect, make_box):
    progress = {"doors": {"back-door": {"state": "current"}}}
    connect("station").publish("retinagate-site/s/station/progress", progress, retain=True)
    connect("back-door").publish("retinagate/back-door/availability", "online", retain=True)
    text = make_box(broker=broker, mqtt=account(broker, "front-door"), init=False).run("monitor").stdout
    assert "unknown" in text and "--username monitor" in text and "offline" not in text


def test_monitor_names_its_flags_when_tls_fails(broker):
    for flags, advice in (((), "--tls"), (("--tls",), "--ca-file")):
        error = retinagate("monitor", "--host", "127.0.0.1", "--port", broker.port, *flags, expect=4).stderr
        assert advice in error and "mqtt" not in error
