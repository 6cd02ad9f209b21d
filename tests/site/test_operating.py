"""A station and a door as processes, through restores, expulsions and an operator's slips."""

import itertools

import pytest

from retinagate.storage.keys import read_key
from retinagate.storage.store import DAY, Store
from tests.deploy.test_broker_config import account, broker  # noqa: F401
from tests.support.waiting import wait_until

ADA, BEN, CLEO, DAN = range(4)  # sample eyes


class Site:
    def __init__(self, make_box, mosquitto, folder):
        self.folder, self._numbers = folder, itertools.count()
        (folder / "phrase").write_text("correct horse\n")
        self.phrase = ("--passphrase-file", folder / "phrase")
        self.station, self.door = (make_box(name, broker=mosquitto).start() for name in ("station", "front"))
        self.station.enroll("Ada", ADA)
        self.station.call("site.create")
        self.invitation = self.bring_in()

    def bring_in(self):
        file = self.folder / f"invitation-{next(self._numbers)}"
        self.station.run("site", "invite", self.door.device_id, file, *self.phrase)
        self.door.run("site", "join", file, *self.phrase)
        self.settle()
        return file

    def settle(self):
        wait_until(lambda: state(self.door) == "current", "the door to be current")
        wait_until(lambda: self.door.device_id not in self.station.call("site.status")["behind"])

    def back_up(self, box):
        box.run("backup", file := self.folder / f"backup-{next(self._numbers)}", *self.phrase)
        return file

    def restore(self, box, file, *, bare=False):
        box.stop()
        if bare:
            (box.state_dir / "store.db").unlink()
        return box.run("restore", file, *self.phrase, "--replace", "--yes").stderr


@pytest.fixture
def site(make_box, mosquitto, tmp_path):
    return Site(make_box, mosquitto, tmp_path)


def state(box):
    return box.call("site.status")["state"]


def site_check(box, expect):
    return box.json("doctor", expect=expect)["checks"][-1]


def test_a_restored_station_waits_and_then_reports_a_person_enrolled_twice(site, mosquitto):
    station, door = site.station, site.door
    backup = site.back_up(station)
    old = station.enroll("Ed", BEN)["id"]
    station.call("users.remove", name="Ada")
    site.settle()
    door.stop()
    site.restore(station, backup, bare=True)
    mosquitto.stop()
    mosquitto.start()
    assert station.start().answer(ADA) == "out_of_service"
    station.run("site", "resume", input="y\n")
    assert station.answer(ADA) == "match"

    new = station.enroll("Ed", BEN)["id"]
    door.start()
    wait_until(lambda: station.status()["site"]["conflicts"] == 2)
    site.settle()
    assert [box.answer(eye) for box in (station, door) for eye in (ADA, BEN)] == ["no_match", "disabled"] * 2
    assert "conflict" in station.status()["problems"][-1] and "Ed" not in str(station.status())
    assert site_check(station, 0)["result"] == "warning"
    shown = station.run("site", "status").stdout
    assert old in shown and new in shown and "eye held twice" in shown
    assert "all are disabled" in station.run("users", "disable", "Ed").stderr
    assert old in station.run("users", "remove", "Ed", "--yes", expect=2).stderr
    assert old in station.run("users", "enable", new, expect=2).stderr

    station.run("users", "remove", old, "--yes")
    station.run("users", "enable", "Ed")
    site.settle()
    assert door.answer(BEN) == "match" and not station.status()["site"]["conflicts"]
    station.run("users", "disable", "Ed")
    site.settle()
    assert door.answer(BEN) == "disabled"


def test_a_doors_own_disablings_outlast_a_restore(site):
    door = site.door
    backup = site.back_up(door)
    site.station.enroll("Ben", BEN)  # whom the backup lacks
    site.settle()
    for name in ("Ada", "Ben"):
        door.call("users.set_enabled", name=name, enabled=False)
    assert "stays out" in site.restore(door, backup)
    door.start()
    site.settle()
    assert [door.answer(eye) for eye in (ADA, BEN)] == ["disabled", "disabled"]
    assert "at this box alone" in site.restore(door, backup, bare=True)


def test_a_stations_unsent_revocations_outlast_a_restore(site):
    station = site.station
    station.enroll("Ben", BEN)
    station.enroll("Cleo", CLEO)
    station.enroll("Dan", DAN)
    backup = site.back_up(station)
    station.stop()
    station.run("users", "disable", "Ada")
    station.run("users", "remove", "Ben", "--yes")
    station.run("users", "set", "Dan", "--until", "2020-01-01")
    assert "It admits 1:\n  Cleo\n" in site.restore(station, backup)
    station.start()
    wait_until(lambda: state(station) == "current")
    site.settle()
    assert [site.door.answer(eye) for eye in (ADA, BEN, CLEO)] == ["disabled", "no_match", "match"]
    assert site.door.call("users.show", name="Dan")["valid_until"] < "2021"


def test_an_expelled_door_comes_back_with_its_disablings_and_by_a_new_invitation_only(site):
    station, door = site.station, site.door

    def expel():
        station.call("site.expel", device_id="front")
        wait_until(lambda: state(door) == "expelled")

    def refuses_the_old_invitation():
        return "expelled" in door.run("site", "join", site.invitation, *site.phrase, expect=2).stderr

    door.call("users.set_enabled", name="Ada", enabled=False)
    expel()
    assert [door.answer(ADA) for _ in range(6)] == ["out_of_service"] * 6  # and no lockout
    assert refuses_the_old_invitation()
    site.bring_in()
    assert door.answer(ADA) == "disabled"
    door.call("users.set_enabled", name="Ada", enabled=True)
    assert refuses_the_old_invitation()
    assert door.answer(ADA) == "match"
    expel()
    door.call("site.leave")
    assert refuses_the_old_invitation()
    site.bring_in()
    assert door.answer(ADA) == "match"


def test_a_door_under_another_device_id_admits_nobody_until_it_is_invited(site, mosquitto):
    door = site.door
    site.station.call("users.set_limits", name="Ada", limits={"doors": "lab"})
    site.settle()
    door.stop()
    door.device_id = "lab"
    door.configure(broker=mosquitto)
    assert door.start().answer(ADA) == "out_of_service"
    assert "back to front" in door.run("site", "status").stdout
    assert "another device_id" in site_check(door, 4)["detail"]
    site.bring_in()
    assert door.answer(ADA) == "match"


def test_a_door_that_has_left_is_shown_so(site):
    for box in (site.station, site.door):
        assert "[y/N]" not in box.run("site", "resume", expect=2).stderr
    site.station.run("site", "set", "--cut-off-days", "30")
    site.settle()
    assert "after 30 days" in site.door.run("site", "status").stdout
    assert "from 1 to" in site.station.run("site", "set", "--cut-off-days", "0", expect=2).stderr
    site.door.run("site", "leave", "--yes")
    wait_until(lambda: site.station.call("site.status")["doors"]["front"]["state"] == "left")
    wait_until(lambda: site.station.json("monitor")[0]["site"] == {"state": "left", "missing": 0})
    site.bring_in()


def test_a_door_without_its_broker_says_so_once_and_fails_doctor(site, mosquitto):
    door = site.door
    mosquitto.stop()
    wait_until(lambda: (problem := door.status()["site"]["problem"]) and "refused" in problem)
    wait_until(lambda: sum("broker" in each.lower() for each in door.status()["problems"]) == 1)
    door.stop()
    door.configure()
    check = site_check(door, 4)
    assert (check["check"], check["result"]) == ("site", "failed") and "[mqtt]" in check["detail"]


def test_doctor_fails_a_station_whose_list_the_acl_discards(broker, make_box):  # noqa: F811
    station = make_box(broker=broker, mqtt=account(broker, "front-door")).start()
    station.call("site.create")
    wait_until(lambda: any("ACL" in each for each in station.status()["problems"]))
    check = site_check(station, 4)
    assert (check["check"], check["result"]) == ("site", "failed") and "ACL" in check["detail"]


def test_a_door_warns_of_an_unread_list_and_then_admits_nobody(site):
    door = site.door

    def run_for(seconds):
        door.stop()
        with Store.open(door.state_dir, read_key(door.key_file)) as store:
            store.ledger.set("running_time", store.running_time + seconds)

    run_for(3500)
    door.configure()  # without the broker
    assert any("not read the site's list" in each for each in door.json("status")["problems"])
    run_for(7 * DAY)
    assert door.start().answer(ADA) == "out_of_service" and state(door) == "cut_off"
