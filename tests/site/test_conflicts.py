"""A late door brings changes that the restored station never saw, and the station has made its own."""

from datetime import UTC, datetime

import pytest

from retinagate.access.person import Capture, Person
from retinagate.errors import UsageError
from retinagate.recognition.extraction import extract
from retinagate.recognition.gallery import index_codes
from retinagate.site import administration
from retinagate.site.revocations import disable_all_named
from retinagate.site.station import conflicts
from tests.storage.helpers import enrol
from tests.support import eyes
from tests.support.waiting import wait_until


@pytest.fixture
def fork(station, front, mosquitto):
    """`lost` changes the station after its backup, which the door alone hears; `since` the restored one."""

    def fork(lost, since):
        backup = station.backup()
        first = lost()
        station.wait_for_doors()
        front.stop()
        station.restore(backup)
        mosquitto.stop()
        mosquitto.start()
        administration.resume(station.store)
        second = since()
        station.start()
        front.start()
        return first, second

    return fork


def eye(number):
    template = extract(eyes.capture(number))
    return Capture(template.to_bytes(), index_codes(template), b"%d" % id(template))


def enrol_eye(member, name, number):
    return member.people.add(Person(name, datetime.now(UTC)), [eye(number)])


def settled(station, front, causes, *admitted, **supposing):
    wait_until(lambda: conflicts.held(station.store) == causes, f"the conflicts {causes}")
    station.wait_for_doors()
    assert station.admits() == front.admits(**supposing) == set(admitted)


def test_one_name_under_two_ids(station, front, fork):
    old, new = fork(lambda: enrol(station.store, "Ed"), lambda: enrol(station.store, "ED"))
    settled(station, front, {old.id: ["name"], new.id: ["name"]}, "Ann", "Bob")
    assert set(disable_all_named(front.store, "Ed")) == {old.id, new.id}
    with pytest.raises(UsageError, match=f"2 people are named.*{old.id}"):
        station.people.require("Ed")
    with pytest.raises(UsageError, match="same name"):
        conflicts.enable(station.store, new.id, None)
    station.people.remove(new.id)
    assert station.people.require("Ed") == old.id
    conflicts.enable(station.store, old.id, None)
    station.wait_for_doors()
    assert "Ed" not in front.admits()  # the door's own disabling holds
    front.set_enabled(old.id, True)
    settled(station, front, {}, "Ann", "Bob", "Ed")


@pytest.mark.parametrize("shared", ["name", "account"])
def test_two_people_given_the_same(station, front, fork, shared):
    ann, bob = map(station.people.require, ["Ann", "Bob"])
    fork(
        lambda: station.people.change(ann, **{shared: "ed"}),
        lambda: station.people.change(bob, **{shared: "ed"}),
    )
    settled(station, front, {ann: [shared], bob: [shared]})
    with pytest.raises(UsageError, match=f"same {shared}"):
        conflicts.enable(station.store, ann, None)
    station.people.change(bob, **{shared: "other"})
    for each in (ann, bob):
        conflicts.enable(station.store, each, None)
    station.wait_for_doors()
    assert len(front.admits()) == 2


def test_one_eye_under_two_names(station, front, fork):
    ann = station.people.require("Ann")
    _, (ed, _) = fork(
        lambda: station.people.add_captures(ann, [eye(0)]),
        lambda: (enrol_eye(station, "Ed", 0), enrol_eye(station, "Fay", 1)),
    )
    settled(station, front, {ann: ["eye"], ed.id: ["eye"]}, "Bob", "Fay")
    with pytest.raises(UsageError, match="same eye"):
        conflicts.enable(station.store, ed.id, None)
    station.people.remove(ed.id)
    conflicts.enable(station.store, ann, None)
    settled(station, front, {}, "Ann", "Bob", "Fay")


def test_a_person_changed_on_both_sides_gains_nothing(station, front, fork):
    ann, bob = map(station.people.require, ["Ann", "Bob"])
    limit = frozenset({"station"})
    fork(
        lambda: [station.people.change(each, doors=limit) for each in (ann, bob)],
        lambda: station.people.change(ann, name="Anna"),
    )
    wait_until(lambda: front.people.id_of("Anna") and station.people.get(bob).doors == limit)
    settled(station, front, {ann: ["changed_twice"]}, "Bob", device_id="station")
    assert not front.admits()


def test_a_change_does_not_undo_a_removal(station, front, fork):
    ann = station.people.require("Ann")
    fork(lambda: station.people.remove(ann), lambda: station.people.change(ann, name="Anna"))
    wait_until(lambda: station.people.entry(ann) is None, "the removal")
    settled(station, front, {}, "Bob")


def test_names_that_pass_from_one_to_another_are_no_conflict(station, front, fork):
    ann, bob = map(station.people.require, ["Ann", "Bob"])
    fork(
        lambda: [station.people.change(each, name=name) for each, name in [(ann, "Anna"), (bob, "Ann")]],
        lambda: enrol(station.store, "Cleo"),
    )
    station.wait_to_admit("Anna", "Ann", "Cleo")
    settled(station, front, {}, "Anna", "Ann", "Cleo")
