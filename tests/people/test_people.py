from datetime import date

import pytest

from retinagate.errors import UsageError
from retinagate.storage.keys import read_key
from retinagate.storage.store import Store
from tests.storage.helpers import enrol, sql


@pytest.fixture
def staff(office):
    office.call("groups.set_limits", name="Lab", doors="lab")
    enrol(office.store, "Ann Lee", number="007")
    enrol(office.store, "Zoë Müller")
    office.set("7", badges="12:34", groups="lab")
    return office


def test_namesakes_need_numbers_and_a_number_serves_as_a_name(staff):
    with pytest.raises(UsageError, match="namesakes need a number each"):
        staff.call("users.add", name="ann lee")
    staff.call("users.add", name="Ann Lee", limits={"number": "8"})
    assert staff.show("0008")["refusal"] == "not_enrolled" and staff.show("7")["groups"] == ["Lab"]
    with pytest.raises(UsageError, match="give the number in place of the name: 007, 8"):
        staff.call("users.remove", name="Ann Lee")
    with pytest.raises(UsageError, match="namesakes need a number each"):
        staff.set("8", number="none")
    assert staff.people.id_of("Ann Lee") is None


@pytest.mark.parametrize(
    ("limits", "cause"),
    [
        ({"number": "07"}, "would also mean 'Ann Lee \\(007\\)'"),
        ({"badges": "012:0034"}, "belongs to 'Ann Lee"),
        ({"badges": "1234"}, "FACILITY:NUMBER"),
        ({"groups": "Labs"}, "did you mean 'Lab'"),
        ({"groups": ""}, "empty"),
        ({"number": "=1+1"}, "not a person's number"),
    ],
)
def test_a_bad_setting_changes_nothing(staff, limits, cause):
    before = staff.people.all()
    with pytest.raises(UsageError, match=cause):
        staff.set("Zoë Müller", **limits)
    assert staff.people.all() == before and staff.store.audit.verify().intact


def test_a_name_cannot_be_anothers_number_and_a_wrong_number_takes_no_eye(staff):
    with pytest.raises(UsageError, match="would also mean"):
        staff.call("users.rename", name="Zoë Müller", new_name="7")
    with pytest.raises(UsageError, match="the number 7 belongs to 'Ann Lee'"):
        staff.call("eyes.enroll", name="Bob", consent=True, limits={"number": "7"})


@pytest.mark.parametrize("typed", ["Anne Lee", "lee", "Lee, Ann"])
def test_a_near_name_is_suggested(staff, typed):
    with pytest.raises(UsageError, match="did you mean 'Ann Lee'"):
        staff.show(typed)


def test_the_list_is_searched_and_filtered(staff):
    staff.call("users.add", name="Cy", limits={"card_only": "yes", "badges": "1:1"})
    staff.call("users.add", name="Di")
    assert staff.names(search="muller ZOE") == ["Zoë Müller"]
    for only_ann in ({"search": "0007"}, {"group": "LAB"}, {"badge": "12:34"}):
        assert staff.names(**only_ann) == ["Ann Lee"]
    assert staff.names(door="front") == ["Cy", "Di", "Zoë Müller"]
    assert (staff.names(state="card_only"), staff.names(state="not_enrolled")) == (["Cy"], ["Di"])
    assert staff.names(state="no_badge", search="e") == ["Zoë Müller"]


def test_several_are_set_together_or_not_at_all(staff):
    with pytest.raises(UsageError, match="nobody"):
        staff.call("users.set_many", names=["7", "Nobody"], limits={"groups": "none"})
    assert staff.names(group="Lab") == ["Ann Lee"]
    staff.call("users.set_many", names=["7", "Zoë Müller"], limits={"groups": "Lab"})
    assert len(staff.names(group="Lab")) == 2


def test_a_group_changes_for_all_and_goes_only_when_empty(staff):
    assert staff.show("7")["access"][0]["why"] == "this door is not among the doors of group Lab"
    assert staff.call("groups.set_limits", name="lab", doors="all")["members"] == 1
    assert staff.show("7")["access"][0]["admitted"]
    with pytest.raises(UsageError, match="would lose its limits"):
        staff.call("groups.remove", name="Lab")
    staff.set("7", groups="none")
    staff.call("groups.remove", name="Lab")
    assert staff.call("groups.every") == []


def test_a_holiday_keeps_out_those_with_a_schedule(office):
    enrol(office.store, "Ann")
    office.set("Ann", schedule="daily")
    office.call("holidays.add", first=str(date.today()))
    assert office.show("Ann")["refusal"] == "holiday"
    assert office.people.all()[0].format == 2  # so that no door of the first release admits her today
    office.call("holidays.remove", first=str(date.today()))
    assert office.show("Ann")["refusal"] is None


def test_a_day_is_taken_out_of_a_longer_holiday(office):
    office.call("holidays.add", first="2030-12-24", last="2030-12-31")
    office.call("holidays.remove", first="2030-12-27")
    assert [(each["first"][-2:], each["days"]) for each in office.call("holidays.every")] == [
        ("24", 3),
        ("28", 4),
    ]
    office.call("holidays.remove", first="2030-12-24")
    assert len(office.call("holidays.every")) == 1
    for bad in ({"first": "1/2/2030"}, {"first": "2030-01-02", "last": "2030-01-01"}):
        with pytest.raises(UsageError):
            office.call("holidays.add", **bad)


def test_the_store_keeps_format_1_until_it_needs_more(office):
    ann = enrol(office.store, "Ann")
    assert office.store.database.format == 1 and len(office.people.entry(ann.id).stored) == 10
    office.set("Ann", badges="251:987654")
    assert office.store.database.format == 2
    state_dir = office.service.config.state_dir
    assert not any(b"987654" in file.read_bytes() for file in state_dir.glob("store.db*"))
    assert "987654" not in repr(office.people.all())


def test_deleting_the_holidays_from_the_file_admits_nobody_on_them(office):
    enrol(office.store, "Ann")
    office.set("Ann", schedule="daily")
    office.call("holidays.add", first=str(date.today()))
    config = office.service.config
    office.store.close()
    for copy, damaged in (("rules", False), ("rules again", True)):
        sql(config.state_dir, "DELETE FROM documents WHERE name = ?", copy)
        with Store.open(config.state_dir, read_key(config.key_file)) as store:
            assert (store.people.rules.damaged, len(store.people.rules.holidays)) == (damaged, not damaged)


def test_the_pages_of_people_add_up_to_everyone(office):
    office.load(
        "Name,Badge,Card only\n" + "".join(f"{'aB'[n % 2]} {n},1:{n},{n % 3 == 0}\n" for n in range(12))
    )
    for change in ({"card_only": "no"}, {"card_only": "yes"}):
        office.set("B 1", **change)
        for filters in (
            {},
            {"search": "b"},
            {"state": "card_only"},
            {"state": "not_enrolled"},
            {"badge": "1:4"},
        ):
            pages = [office.call("users.page", offset=at, limit=5, **filters) for at in (0, 5, 10)]
            names = office.names(**filters)
            assert [each["name"] for page in pages for each in page["people"]] == names
            assert pages[0]["total"] == len(names) > 0
