"""Disks that are put back, lists that a door cannot take, and doors that hear nothing."""

import pytest

from retinagate.mqtt.connection import Connection, NoAnswer
from retinagate.site import administration
from retinagate.site.follower import follower
from retinagate.site.state import DOOR_HOLDS, load_role, unread_seconds
from retinagate.site.wire import signing
from retinagate.storage.store import DAY
from tests.site.test_sync import lose_retained, retained_people, topic_of
from tests.storage.helpers import enrol, sql
from tests.support.waiting import wait_until


@pytest.mark.parametrize(
    ("between", "revoke", "broker_forgets"),
    [(2, "disable", False), (1, "disable", True), (2, "remove", True)],
)
def test_a_revocation_at_a_station_that_was_put_back(
    station, front, mosquitto, between, revoke, broker_forgets
):
    image, ann = station.image(), station.people.require("Ann")
    newcomers = [enrol(station.store, f"New {number}").name for number in range(between)]
    station.start()
    front.wait_to_admit("Ann", "Bob", *newcomers)
    getattr(station.put_back(image).people, revoke)(ann)
    if broker_forgets:
        lose_retained(mosquitto)
    station.start()
    for member in (station, front):
        member.wait_to_admit("Bob", *newcomers)
        member.wait_for_state("current")
    assert not [each for each in station.store.audit.read() if each.event.kind == "enabled"]


def test_a_station_that_was_put_back_learns_what_it_had_revoked(make, station, front, mosquitto):
    stolen = make("stolen").join(station)
    image = station.image()
    station.people.remove(station.people.require("Ann"))
    administration.expel(station.store, "stolen")
    back = make("back").join(station.start()).start()
    for door in (front, back):
        door.wait_to_admit("Bob")
    front.stop()
    station.put_back(image)
    for name in ("Cleo", "Dan", "Eve"):  # further than it had come before
        enrol(station.store, name)
    lose_retained(mosquitto)
    station.start()
    for member in (station, back):
        member.wait_to_admit("Bob", "Cleo", "Dan", "Eve")
    stolen.start().wait_for_state("expelled")


def test_a_door_that_was_put_back_learns_whom_it_had_disabled(station, front):
    image, ann = front.image(), station.people.require("Ann")
    front.start().set_enabled(ann, False)
    wait_until(lambda: DOOR_HOLDS.read(station.store), "the station's copy")
    station.stop()
    front.put_back(image).start().wait_to_admit("Bob")
    front.set_enabled(ann, True)
    assert front.admits() == {"Ann", "Bob"}


def test_no_box_is_current_without_the_broker(station, front, mosquitto):
    for member in (station, front):
        member.wait_for_state("current")
    mosquitto.stop()
    for member in (station, front):
        member.wait_for_state("behind")


def test_a_door_with_no_room_for_a_list_admits_nobody(station, front):
    front.wait_for_state("current")
    database = front.store.database
    database.rows(f"PRAGMA max_page_count = {database.value('PRAGMA page_count')}")
    with station.store.transaction():
        station.people.disable(station.people.require("Ann"))
        names = [enrol(station.store, f"Person {number}", size=10).name for number in range(300)]
    front.wait_for_state("stuck")
    assert front.admits() == set() and "space" in front.peer.problem
    front.stop()
    assert front.admits() == set()  # a restart forgets nothing
    with station.store.transaction():
        for name in names:
            station.people.remove(station.people.require(name))
    database.rows("PRAGMA max_page_count = 100000")
    front.start().wait_to_admit("Bob")


def test_a_door_that_hears_a_newer_format_admits_nobody(station, front, subscriber, monkeypatch):
    station.stop()
    with monkeypatch.context() as patch:
        front.stop()
        patch.setattr(signing, "FORMAT", b"\x02")
        signed = load_role(station.store).authority.sign("list", b"from the future")
    subscriber.publish(front.peer.topics.roster, signed, retain=True)
    front.start().wait_for_state("stuck")
    assert front.admits() == set() and "Upgrade" in front.peer.problem
    wait_until(lambda: follower.UNVOUCHED.read(front.store))
    front.stop()
    assert front.admits() == set()
    station.start()
    front.start().wait_to_admit("Ann", "Bob")


def test_a_damaged_person_can_be_disabled(station, front):
    ann = station.people.require("Ann")
    (row,) = sql(station.state_dir, "SELECT sealed FROM people WHERE id = ?", ann)
    sql(station.state_dir, "UPDATE people SET sealed = x'00' WHERE id = ?", ann)
    station.set_enabled(ann, False)
    front.wait_to_admit("Bob")
    sql(station.state_dir, "UPDATE people SET sealed = ? WHERE id = ?", *row, ann)
    assert station.admits() == {"Bob"}


def test_a_time_out_does_not_mean_that_nothing_is_retained(station, monkeypatch):
    connection = wait_until(lambda: station.peer.link.connection)
    monkeypatch.setattr(connection, "answers", lambda *_: False)
    with pytest.raises(NoAnswer):
        connection.retained("nothing/here", 0)


def test_a_list_that_the_broker_sends_late_is_merged(station, front, mosquitto, monkeypatch):
    front.stop()
    image, bob = station.image(), topic_of(station, "Bob")
    station.people.remove(station.people.require("Ann"))
    station.start()
    wait_until(lambda: retained_people(mosquitto) == {bob})
    station.put_back(image).people.disable(station.people.require("Bob"))
    monkeypatch.setattr(Connection, "retained", lambda *_: None)
    station.start().wait_to_admit()
    wait_until(lambda: not retained_people(mosquitto), "the erasure of Bob's record")


def run_for(member, days):
    """As the daemon's upkeep counts it."""
    member.store.ledger.set("running_time", member.store.running_time + days * DAY)


def test_a_door_that_is_cut_off_goes_out_of_service(station, front, mosquitto):
    front.wait_for_state("current")
    mosquitto.stop()
    front.wait_for_state("behind")
    front.stop()
    run_for(front, 6.9)
    assert front.admits() == {"Ann", "Bob"}
    run_for(front, 0.1)
    assert (front.admits(), front.state()) == (set(), "cut_off")
    administration.set_cut_off(station.store, 30)
    mosquitto.start()
    front.start().wait_to_admit("Ann", "Bob")
    front.stop()
    run_for(front, 29)
    assert front.admits() == {"Ann", "Bob"}


def test_a_station_that_is_switched_off_cuts_no_door_off(make, station, monkeypatch):
    monkeypatch.setattr(follower, "REFRESH", 0.2)
    door = make("back").join(station).start()
    door.wait_to_admit("Ann", "Bob")
    station.stop()
    for _ in range(2):
        run_for(door, 6)
        wait_until(lambda: not unread_seconds(door.store), "the door to read the list again")
    assert door.admits() == {"Ann", "Bob"}
