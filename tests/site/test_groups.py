"""Groups and holidays travel in the list, and no older copy of the station undoes a tighter one."""

from datetime import date
from pathlib import Path

import pytest

from retinagate.access.rules import Group, Holiday
from retinagate.access.schedule import Schedule
from retinagate.site import administration
from retinagate.site.state import load_role
from retinagate.site.wire.record import sign_record
from retinagate.site.wire.roster import Roster
from retinagate.site.wire.signing import Rejected
from retinagate.storage import rulebook
from tests.support.waiting import wait_until

TODAY = Holiday(date.today(), date.today())
FORMAT_2 = Path(__file__).parents[1] / "fixtures/format-2"


@pytest.fixture
def ann(station, front):
    rulebook.set_group(station.store, Group("Lab"))
    person = station.people.change(station.people.require("Ann"), groups=("Lab",), number="7")
    wait_until(lambda: front.people.id_of("7"))
    return person.id


def test_a_door_follows_groups_and_holidays_and_forgets_them_on_leaving(station, front, ann):
    version = front.people.entry(ann).version
    rulebook.set_group(station.store, Group("Lab", doors=frozenset({"vault"})))
    front.wait_to_admit("Bob")
    rulebook.set_group(station.store, Group("Lab", Schedule.parse("daily")))
    front.wait_to_admit("Ann", "Bob")
    rulebook.add_holiday(station.store, TODAY)
    front.wait_to_admit("Bob")
    assert front.people.entry(ann).version == version  # no record had to travel
    front.stop()
    administration.leave(front.store)
    assert not front.people.rules.by_id


@pytest.mark.parametrize("bare", [True, False])
def test_a_restore_keeps_a_newer_group_and_holiday(station, front, ann, quick_adoption, bare):
    backup = station.backup()
    rulebook.set_group(station.store, tighter := Group("Lab", doors=frozenset({"vault"})))
    rulebook.add_holiday(station.store, TODAY)
    wait_until(lambda: front.people.rules.holidays)
    station.restore(backup, bare=bare).start().wait_for_state("current")
    assert (station.people.rules.definitions("lab"), station.people.rules.holidays) == ([tighter], [TODAY])
    front.wait_to_admit("Bob")


def test_a_group_changed_in_two_histories_admits_where_both_do(station, front, ann):
    image = station.image()
    rulebook.set_group(station.start().store, Group("Lab", doors=frozenset({"vault"})))
    front.wait_to_admit("Bob")
    rulebook.set_group(station.put_back(image).store, Group("Lab", doors=frozenset({"front"})))
    station.start()
    wait_until(lambda: len(front.people.rules.definitions("Lab")) == 2 and front.state() == "current")
    assert front.admits() == {"Bob"}
    rulebook.set_group(station.store, Group("Lab"))
    front.wait_to_admit("Ann", "Bob")


def test_the_first_release_takes_no_record_whose_limits_it_cannot_enforce(station, ann):
    role, bob = load_role(station.store), station.people.require("Bob")

    def as_the_first_release_verifies(person_id):
        return role.identity.verify(
            "record", sign_record(role.authority, *station.people.with_captures(person_id))
        )

    station.people.change(bob, schedule=Schedule.parse("daily"))
    assert b"groups" not in as_the_first_release_verifies(bob)
    rulebook.add_holiday(station.store, TODAY)
    for person_id in (ann, bob):
        with pytest.raises(Rejected):
            as_the_first_release_verifies(person_id)


def test_the_rules_of_a_stored_list_open():
    with (FORMAT_2 / "invitation").open("rb") as file:
        door = administration.read_invitation(file, "format one", "front-door")
    roster = Roster.read(door.identity, (FORMAT_2 / "site-list").read_bytes())
    rules = roster.open(roster.site_key("front-door", bytes.fromhex(door.door_key))).history.rules
    assert rules.definitions("lab")[0].doors == {"front-door"} and rules.is_holiday(date(2020, 12, 25))
