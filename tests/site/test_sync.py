import itertools
import os
import random
from dataclasses import replace

import pytest

from retinagate.access.audit import Kind
from retinagate.errors import UsageError
from retinagate.site import administration
from retinagate.site.state import explaining_refusals, load_role
from retinagate.site.station.merging import contents_of
from retinagate.site.wire.record import open_record, seal_record, sign_record
from retinagate.site.wire.roster import Roster
from retinagate.site.wire.signing import Authority
from retinagate.storage.errors import DamagedRecord
from tests.storage.helpers import capture, enrol, sql
from tests.support.broker import Subscriber
from tests.support.waiting import wait_until

_marks = itertools.count()


def drained(member, subscriber):
    """Returns once the member has acted on all that was published before."""
    heard, topic = [], f"mark/{next(_marks)}"
    member.peer.listen(topic, heard.append)
    for count in (1, 2):  # the second mark comes in a later round than anything before the first
        subscriber.publish(topic, "mark", retain=True)
        wait_until(lambda count=count: len(heard) >= count, "the mark")


def retained(mosquitto):
    late = Subscriber(mosquitto.port)
    late.publish("end", "mark")
    wait_until(lambda: any(message.topic == "end" for message in late.messages))
    late.close()
    return {message.topic: message.payload for message in late.messages if message.retained}


def retained_people(mosquitto):
    return {topic for topic in retained(mosquitto) if "/people/" in topic}


def topic_of(station, name):
    return station.peer.identity.person_topic(station.people.require(name))


def lose_retained(mosquitto):
    mosquitto.stop()
    mosquitto.start()


def test_changes_reach_the_door_whole(station, front):
    ann = station.people.require("Ann")
    station.people.add_captures(ann, [capture()])
    station.people.change(ann, name="Anna", doors=frozenset({"back"}))
    station.people.change(station.people.require("Bob"), name="Ann")
    wait_until(lambda: front.admits(device_id="back") == {"Anna", "Ann"}, "both changes")
    assert front.admits() == {"Ann"}
    for record in station.people.records():
        person = record.person
        assert replace(front.people.record(front.people.require(person.name)), signature="") == record
        assert front.people.captures(person.id) == station.people.captures(person.id)


def test_the_broker_sees_no_name_id_or_template(station, front, subscriber):
    cleo = enrol(station.store, "Cleopatra")
    front.wait_to_admit("Ann", "Bob", "Cleopatra")
    stored = station.people.captures(cleo.id)[0]
    everything = b"".join(message.topic.encode() + message.payload for message in subscriber.messages)
    for secret in (
        b"Cleopatra",
        cleo.id.encode(),
        bytes.fromhex(cleo.id),
        stored.template[:16],
        stored.codes[:16],
    ):
        assert secret not in everything


def test_revoking_erases_the_record_from_the_broker_even_if_the_station_was_away(station, front, mosquitto):
    ann, bob = topic_of(station, "Ann"), topic_of(station, "Bob")
    wait_until(lambda: retained_people(mosquitto) == {ann, bob})
    station.people.set_enabled(station.people.require("Ann"), False)
    front.wait_to_admit("Bob")
    assert retained_people(mosquitto) == {bob}
    station.stop()
    station.people.remove(station.people.require("Bob"))
    station.people.set_enabled(station.people.require("Ann"), True)
    station.start()
    front.wait_to_admit("Ann")
    wait_until(lambda: retained_people(mosquitto) == {ann})
    assert len(front.people) == 1


def test_a_new_door_learns_of_the_disabled_too(make, station, mosquitto):
    station.people.set_enabled(station.people.require("Ann"), False)
    back = make("back").join(station).start()
    station.wait_for_doors()
    assert (len(back.people), back.admits()) == (2, {"Bob"})
    assert topic_of(station, "Ann") not in retained_people(mosquitto)


def test_old_messages_undo_nothing_at_an_old_door_or_a_new_one(make, station, front, subscriber):
    back = make("back").join(station).start()
    back.wait_to_admit("Ann", "Bob")
    back.stop()
    old = [message for message in subscriber.messages if "/station/" in message.topic]
    station.people.set_enabled(station.people.require("Ann"), False)
    station.people.remove(station.people.require("Bob"))
    front.wait_to_admit()
    station.stop()
    administration.leave(back.store)
    back.join(station).start()
    wait_until(lambda: back.peer.link.connected)
    for message in old:
        subscriber.publish(message.topic, message.payload, retain=True)
    for door in (front, back):
        drained(door, subscriber)
        assert door.admits() == set()
    assert back.peer.sync_status()["state"] == "joining"
    station.start().wait_for_doors()
    wait_until(lambda: len(back.people) == 1)
    assert back.admits() == set()


def test_a_stolen_door_can_forge_nothing(make, station, front, subscriber, mosquitto):
    thief = make("stolen").join(station).start()
    thief.wait_to_admit("Ann", "Bob")
    front.stop()
    ann = station.people.change(station.people.require("Ann"), name="Anna")
    thief.wait_to_admit("Anna", "Bob")
    station.stop()
    role, forger = load_role(station.store), Authority(os.urandom(32))
    site_key = thief.peer.site_key(role.key_number)
    forged = seal_record(
        sign_record(forger, station.people.record(ann.id).changed(name="Eve"), [capture()]),
        role.key_number,
        site_key,
    )
    subscriber.publish(topic_of(station, "Anna"), forged, retain=True)
    front.start()
    wait_until(lambda: front.peer.sync_status()["missing"])
    fake_list = Roster.issue(forger, contents_of(station.store, role)).signed
    for topic in {message.topic for message in subscriber.messages if "/station/" in message.topic}:
        for payload in (fake_list, forged, b"", b"\x01", os.urandom(200)):
            subscriber.publish(topic, payload)
    drained(front, subscriber)
    assert front.admits() == {"Bob"}  # Ann's old record is known to be out of date
    station.start()
    front.wait_to_admit("Anna", "Bob")


def test_rubbish_from_doors_does_not_stop_the_station(station, front, subscriber):
    for door, name in itertools.product(
        ["front", "nobody"], ["report", "wants", "list", "record", "availability"]
    ):
        for payload in (b"", b"\x01", b"{}", b"\x01" + os.urandom(200)):
            subscriber.publish(station.peer.topics.door(door, name), payload)
    drained(station, subscriber)
    enrol(station.store, "Cleo")
    front.wait_to_admit("Ann", "Bob", "Cleo")


def test_a_returning_door_catches_up_from_the_broker_alone(station, front, mosquitto):
    front.stop()
    station.people.remove(station.people.require("Ann"))
    enrol(station.store, "Cleo")
    wait_until(lambda: topic_of(station, "Cleo") in retained_people(mosquitto))
    assert station.peer.sync_status()["doors"]["front"] == {"state": "behind", "online": False, "missing": 0}
    station.stop()
    front.start().wait_to_admit("Bob", "Cleo")


def test_a_broker_that_lost_everything_is_filled_again(station, front, mosquitto):
    front.stop()
    mosquitto.stop()
    station.people.remove(station.people.require("Ann"))
    enrol(station.store, "Cleo")
    mosquitto.start()
    wait_until(lambda: len(retained_people(mosquitto)) == 2)
    front.start().wait_to_admit("Bob", "Cleo")


def test_a_burst_through_a_broker_that_drops_most_of_it(station, front, mosquitto):
    mosquitto.settings += "\nmax_inflight_messages 2\nmax_queued_messages 2"
    lose_retained(mosquitto)
    names = [enrol(station.store, f"Person {number}").name for number in range(80)]
    station.people.remove(station.people.require("Ann"))
    front.wait_to_admit("Bob", *names)
    assert "being dropped" in (mosquitto.folder / "mosquitto.log").read_text()


def test_a_door_that_missed_the_list_is_sent_it_again(station, front, subscriber):
    front.peer.link.unsubscribe(front.peer.topics.roster)
    station.people.remove(station.people.require("Ann"))
    front.wait_to_admit("Bob")
    assert subscriber.on("answers/front")


def test_someone_disabled_at_one_door_stays_disabled_there(station, front):
    ann = station.people.require("Ann")
    front.set_enabled(ann, False)
    station.people.set_enabled(ann, False)
    station.people.add_captures(ann, [capture()], replace=True)
    station.people.set_enabled(ann, True)
    station.wait_for_doors()
    assert front.admits() == {"Bob"} and station.admits() == {"Ann", "Bob"}
    front.set_enabled(ann, True)
    assert front.admits() == {"Ann", "Bob"}


def test_only_the_station_writes(station, front):
    ann = station.people.require("Ann")
    station.people.set_enabled(ann, False)
    front.wait_to_admit("Bob")
    for change in (
        lambda: enrol(front.store, "Eve"),
        lambda: front.people.change(ann, name="Eve"),
        lambda: front.people.remove(ann),
        lambda: front.set_enabled(ann, True),
        lambda: administration.invite(front.store, "front", "side"),
    ):
        with pytest.raises(UsageError, match="station"), explaining_refusals(front.store):
            change()


def test_a_damaged_record_at_a_door_is_reported_and_fetched_again(station, front):
    ann = station.people.require("Ann")
    front.set_enabled(ann, False)
    sql(front.state_dir, "UPDATE people SET sealed = x'00' WHERE id = ?", ann)
    with pytest.raises(DamagedRecord):
        front.people.get(ann)
    wait_until(
        lambda: not front.people.damaged and front.people.captures(ann) == station.people.captures(ann)
    )
    assert front.admits() == {"Bob"} and len(list(front.store.audit.read(kind=Kind.DAMAGE))) == 1


def test_an_expelled_door_reads_nothing_new_and_admits_nobody(make, station, front, subscriber):
    back = make("back").join(station).start()
    back.wait_to_admit("Ann", "Bob")
    old_key = back.peer.site_key(load_role(station.store).key_number)
    door_key = bytes.fromhex(load_role(back.store).door_key)
    administration.expel(station.store, "back")
    enrol(station.store, "Cleo")
    front.wait_to_admit("Ann", "Bob", "Cleo")
    back.wait_for_state("expelled")
    assert len(back.people) == 0
    record = wait_until(lambda: subscriber.on(topic_of(station, "Cleo").split("/")[-1]))[0].payload
    roster = Roster.read(back.peer.identity, subscriber.on("station/list")[-1].payload)
    for read in (
        lambda: open_record(record, back.peer.identity, lambda number: old_key),
        lambda: roster.people(old_key),
        lambda: roster.site_key("back", door_key),
        lambda: roster.site_key("front", door_key),
    ):
        with pytest.raises(ValueError):
            read()
    back.stop()
    back.join(station).start().wait_to_admit("Ann", "Bob", "Cleo")


def test_a_restored_door_admits_nobody_until_the_station_answers(station, front):
    backup = front.backup()
    station.people.set_enabled(station.people.require("Ann"), False)
    station.stop()
    assert front.restore(backup).admits() == set()
    front.start()
    station.start()
    front.wait_to_admit("Bob")


@pytest.mark.usefixtures("quick_adoption")
def test_a_restored_station_adopts_what_the_doors_know(make, station, front, mosquitto):
    for name in ("Cleo", "Dan"):
        enrol(station.store, name)
    stolen = make("stolen").join(station)
    backup = station.backup()
    station.people.set_enabled(station.people.require("Ann"), False)
    station.people.remove(station.people.require("Bob"))
    station.people.change(station.people.require("Cleo"), name="Cleopatra")
    captures = station.people.captures(enrol(station.store, "Eve").id)
    administration.expel(station.store, "stolen")
    back = make("back").join(station).start()
    station.wait_for_doors()

    station.restore(backup)
    lose_retained(mosquitto)
    with pytest.raises(UsageError, match="restored"), explaining_refusals(station.store):
        enrol(station.store, "Too early")
    station.start().wait_for_state("current")  # records may arrive while it still waits for a door
    station.wait_to_admit("Cleopatra", "Dan", "Eve")
    assert station.people.captures(station.people.require("Eve")) == captures
    assert set(load_role(station.store).doors) == {"front", "back"}

    station.people.remove(station.people.require("Dan"))
    enrol(station.store, "Fay")
    for door in (front, back):
        door.wait_to_admit("Cleopatra", "Eve", "Fay")
    stolen.start().wait_for_state("expelled")


@pytest.mark.usefixtures("quick_adoption")
def test_a_door_that_returns_after_the_restore_still_brings_its_revocations(make, station, front, mosquitto):
    for name in ("Cleo", "Dan"):
        enrol(station.store, name)
    back = make("back").join(station).start()
    station.wait_for_doors()
    backup = station.backup()
    front.stop()
    station.people.set_enabled(station.people.require("Ann"), False)
    station.people.remove(station.people.require("Bob"))
    back.wait_to_admit("Cleo", "Dan")
    back.stop()

    station.restore(backup)
    lose_retained(mosquitto)
    front.start()
    station.start().wait_for_state("current")
    station.people.remove(station.people.require("Cleo"))
    enrol(station.store, "Eve")
    front.wait_to_admit("Ann", "Bob", "Dan", "Eve")
    back.start()
    for member in (station, front, back):
        member.wait_to_admit("Dan", "Eve")


def test_a_restored_station_with_no_door_left_can_be_told_to_go_on(station, front):
    front.stop()
    station.restore(station.backup())
    administration.resume(station.store)
    enrol(station.store, "Cleo")
    station.start()
    front.start().wait_to_admit("Ann", "Bob", "Cleo")


@pytest.mark.usefixtures("quick_adoption")
@pytest.mark.parametrize("seed", range(int(os.environ.get("SITE_HISTORIES", "2"))))
def test_any_history_ends_with_every_box_agreeing(make, station, front, mosquitto, seed):
    chance, back = random.Random(seed), make("back").join(station).start()
    enabled, backup = {"Ann": True, "Bob": True}, station.backup()

    def settle():
        for member in (station, front, back):
            if not member.thread:
                member.start()
        for member in (station, front, back):
            member.wait_to_admit(*(name for name, on in enabled.items() if on))
            wait_until(lambda member=member: len(member.people) == len(enabled))
        station.wait_for_doors()

    for step in range(40):
        name, new_name = chance.choice([*sorted(enabled), None]), f"Person {step}"
        person_id, member = name and station.people.require(name), chance.choice([station, front, back])
        match chance.choice("eerrddnnssslxbB") if name else "e":
            case "e":
                enabled[enrol(station.store, new_name).name] = True
            case "r":
                station.people.remove(person_id)
                del enabled[name]
            case "d":
                enabled[name] = station.people.set_enabled(person_id, not enabled[name]).enabled
            case "n":
                enabled[station.people.change(person_id, name=new_name).name] = enabled.pop(name)
            case "s":
                member.stop() if member.thread else member.start()
            case "l":
                lose_retained(mosquitto)
            case "x":
                administration.expel(station.store, "back")
                back.stop()
                back.join(station)
            case "b":
                backup = station.backup()
            case "B":
                settle()
                station.restore(backup).start().wait_for_state("current")
    settle()
    for door, person in itertools.product([front, back], station.people.all()):
        assert door.people.captures(person.id) == station.people.captures(person.id)


@pytest.mark.usefixtures("quick_adoption")
def test_a_revocation_at_a_restored_station_spreads_when_it_resumes(station, front):
    backup = station.backup()
    station.people.change(station.people.require("Bob"), name="Robert")
    front.wait_to_admit("Ann", "Robert")
    station.restore(backup)
    station.set_enabled(bob := station.people.require("Bob"), False)
    assert station.admits() == set()
    assert station.admits(in_service=True) == {"Ann"}
    station.start()
    front.wait_to_admit("Ann")
    station.wait_for_state("current")
    station.people.set_enabled(bob, True)
    front.wait_to_admit("Ann", "Robert")
