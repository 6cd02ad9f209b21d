"""A station and three doors as processes, on Mosquitto with the shipped config and ACL."""

import subprocess

import pytest

from tests.deploy.test_broker_config import account, broker, connect  # noqa: F401
from tests.support.waiting import wait_until

DOORS = ("front-door", "back-door", "side-door")
ADA, BEN, CLEO, DAN = range(4)  # sample eyes


class Building:
    def __init__(self, mosquitto, make_box, spy, folder):
        self.broker, self.make_box, self.spy, self.folder = mosquitto, make_box, spy, folder
        (folder / "phrase").write_text("correct horse\n")
        self.phrase = ("--passphrase-file", folder / "phrase")
        self.station, *self.doors = (self.box(name) for name in ("station", *DOORS))

    def box(self, name):
        return self.make_box(name, broker=self.broker, mqtt=account(self.broker, name))

    def bring_in(self, door):
        invitation = self.folder / f"{door.device_id}.invitation"
        self.station.run("site", "invite", door.device_id, invitation, *self.phrase)
        door.run("site", "join", invitation, *self.phrase)

    def wait_behind(self, *doors):
        names = sorted(door.device_id for door in doors)
        wait_until(lambda: self.station.call("site.status")["behind"] == names, f"only {names} to be behind")

    def lose_retained(self):
        self.broker.stop()
        self.broker.start()
        self.spy.subscribed.wait()

    def records_on_broker(self):
        latest = {
            message.topic: message.payload for message in self.spy.messages if "/people/" in message.topic
        }
        return sum(map(bool, latest.values()))


@pytest.fixture
def building(broker, connect, make_box, tmp_path):  # noqa: F811
    passwords = broker.folder / "passwords"
    subprocess.run(["mosquitto_passwd", "-b", passwords, "side-door", "secret-of-side-door"], check=True)
    broker.stop()
    broker.start()
    return Building(broker, make_box, connect("station"), tmp_path)


def reasons(doors, eye):
    return [door.present(eye)["reason"] for door in doors]


def names_at(door):
    return sorted(person["name"] for person in door.call("users.everyone") if person["enabled"])


def test_the_life_of_a_site(building):
    station, doors, spy = building.station, building.doors, building.spy
    front, back, side = doors

    # One enrolment serves every door; joining needs neither an edit nor a restart.
    station.start().enroll("Ada Lovelace", ADA)
    assert station.call("site.status") == {"role": None}
    station.run("site", "create")
    station.enroll("Ben Franklin", BEN)
    station.run("users", "set", "Ben Franklin", "--doors", "front-door,back-door")
    front.start()
    for door in (front, back):
        building.bring_in(door)
    back.start()
    building.wait_behind()
    assert reasons([front, back], ADA) == ["match", "match"]
    assert "station" in front.run("enroll", "Eve", front.picture(DAN), "--consent", expect=2).stderr
    site_traffic = [message for message in spy.messages if message.topic.startswith("retinagate-site/")]
    assert building.records_on_broker() == 2
    assert not [each for each in site_traffic if b"Lovelace" in each.payload or "Lovelace" in each.topic]
    station.run("backup", building.folder / "station.backup", *building.phrase)

    # A revocation reaches the doors and the broker; a door's own stays its own.
    back.run("users", "disable", "Ben Franklin")
    station.run("users", "rename", "Ben Franklin", "Ben")
    station.run("users", "disable", "Ada Lovelace")
    building.wait_behind()
    assert reasons([front, back], ADA) == ["disabled", "disabled"]
    assert reasons([front, back], BEN) == ["match", "disabled"]
    assert building.records_on_broker() == 1

    # Old messages undo nothing, and a joining door believes none of them.
    building.bring_in(side)
    station.stop()
    for message in site_traffic:
        spy.publish(message.topic, message.payload, retain=True)
    side.start()
    wait_until(lambda: side.call("site.status")["connected"])
    assert reasons(doors, ADA) == ["disabled", "disabled", "out_of_service"]
    assert side.json("site", "status")["state"] == "joining"
    station.start()
    building.wait_behind()
    assert reasons([side], ADA) + reasons([side], BEN) == ["disabled", "wrong_door"]

    # Status and monitor show who is behind.
    side.stop()
    station.enroll("Cleo", CLEO)
    building.wait_behind(side)
    assert ["side-door", "behind", "offline", "0"] in map(
        str.split, station.run("site", "status").stdout.splitlines()
    )
    account(building.broker, "monitor")
    watch = (
        "monitor",
        "--username",
        "monitor",
        "--password-file",
        building.broker.folder / "monitor.password",
    )
    shown = {door["device_id"]: door["site"] and door["site"]["state"] for door in station.json(*watch)}
    assert [shown[name] for name in DOORS] == ["current", "current", "behind"]

    # Doors decide alone, also after a restart, and catch up through a broker that has lost everything.
    station.stop()
    building.broker.stop()
    front.stop()
    assert reasons([front.start(), back], CLEO) == ["match", "match"]
    building.broker.start()
    station.start()
    side.start()
    building.wait_behind()
    assert reasons([side], CLEO) == ["match"]

    # An expelled door gets nothing new, and keeps nothing.
    station.run("site", "expel", "side-door", "--yes")
    station.run("users", "remove", "Ben", "--yes")
    building.wait_behind()
    wait_until(lambda: side.call("site.status")["state"] == "expelled")
    assert reasons(doors, CLEO) == ["match", "match", "out_of_service"]

    # A station restored on a bare box takes up what happened since its backup, and goes on from there.
    station.stop()
    station.key_file.unlink()
    station.state_dir.rename(building.folder / "lost")
    building.lose_retained()
    station.run("restore", building.folder / "station.backup", *building.phrase, "--yes")
    station.start()
    wait_until(lambda: station.call("site.status")["state"] == "current", "the station to adopt the list")
    assert names_at(station) == ["Cleo"]
    assert set(station.call("site.status")["doors"]) == {"front-door", "back-door"}
    station.enroll("Dan", DAN)
    building.wait_behind()
    assert reasons([station, front], CLEO) == ["match", "match"]
    assert reasons(doors, DAN) == ["match", "match", "out_of_service"]
    assert reasons([front], ADA) + reasons([front], BEN) == ["disabled", "no_match"]


def test_mistakes_in_setting_up_a_site(make_box, mosquitto, tmp_path):
    station, door = (make_box(name, broker=mosquitto) for name in ("station", "front-door"))
    (tmp_path / "phrase").write_text("correct horse")
    (tmp_path / "wrong").write_text("battery staple")
    invitation, phrase = tmp_path / "invitation", ("--passphrase-file", tmp_path / "phrase")

    def refusal(box, *arguments):
        return box.run("site", *arguments, expect=2).stderr

    assert "[mqtt]" in refusal(make_box("alone"), "create")
    assert "site create" in refusal(station, "invite", "front-door", invitation, *phrase)
    station.run("site", "create")
    assert "already" in refusal(station, "create")
    assert "device id" in refusal(station, "invite", "a/#", invitation, *phrase)
    assert "no door" in refusal(station, "expel", "front-door", "--yes")
    assert not invitation.exists()
    station.run("site", "invite", "front-door", invitation, *phrase)
    assert invitation.stat().st_mode & 0o077 == 0
    assert "never overwritten" in refusal(station, "invite", "back-door", invitation, *phrase)
    assert "is for 'front-door'" in refusal(station, "join", invitation, *phrase)
    assert "passphrase is wrong" in refusal(door, "join", invitation, "--passphrase-file", tmp_path / "wrong")

    door.enroll("Local", ADA)
    assert "Erase the 1 enrolled here" in refusal(door, "join", invitation, *phrase)
    assert len(door.json("users", "list")) == 1
    door.run("site", "join", invitation, *phrase, input="y\n")
    assert door.json("users", "list") == []
    door.run("site", "leave", "--yes")
    door.enroll("Local", ADA)
