from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retinagate.access.clock import Now
from retinagate.access.explanation import explain
from retinagate.access.person import Person
from retinagate.access.policy import DoorState, Visit, refusal
from retinagate.access.rules import Group, Holiday, Rules
from retinagate.access.schedule import Schedule
from retinagate.errors import UsageError

MONDAY, HOLIDAY = datetime(2030, 7, 1, tzinfo=UTC), date(2030, 7, 3)
RULES = Rules(
    {
        1: Group("Office", Schedule.parse("mon-fri 8-18"), frozenset({"front"})),
        2: Group("Lab", Schedule.parse("daily 06:00-22:00; holidays 9-13"), frozenset({"front", "lab"})),
        3: Group("Guards"),
        4: Holiday(HOLIDAY, HOLIDAY),
    }
)


def at(door, hours, rules=RULES, trusted=True, **fields):
    now = Now(MONDAY + timedelta(hours=hours), 0.0, trusted)
    visit = Visit(Person("Ann", MONDAY, **fields), now, False, False, rules)
    return DoorState(door, False, True, False), visit


@pytest.mark.parametrize(
    ("groups", "door", "hours", "expected", "why"),
    [
        (["Office"], "front", 9, None, "group Office admits"),
        (["Office"], "front", 19, "outside_schedule", "schedule of group Office"),
        (["Office"], "lab", 9, "wrong_door", "doors of group Office"),
        (["Office", "Lab"], "front", 19, None, "group Lab admits"),
        (["Office", "Lab"], "lab", 23, "outside_schedule", "doors of group Office; it is outside"),
        (["Office"], "front", 48 + 10, "holiday", "holiday"),
        (["Lab"], "lab", 48 + 10, None, "group Lab admits"),
        (["Lab"], "lab", 48 + 14, "holiday", "holiday"),
        (["Guards"], "vault", 48 + 3, None, "group Guards admits"),
        (["Gone"], "front", 9, "wrong_door", "group Gone is unknown"),
        ([], "vault", 48 + 3, None, "no limits"),
    ],
)
def test_one_group_must_admit_at_this_door_and_hour(groups, door, hours, expected, why):
    explanation = explain(*at(door, hours, groups=tuple(groups)))
    assert explanation.refusal == expected and why in explanation.why


def test_one_groups_hours_do_not_open_anothers_door():
    rules = RULES.join(Rules({5: Group("Night", Schedule.parse("22:00-06:00"), frozenset({"yard"}))}))
    assert refusal(*at("front", 23, rules, groups=("Office", "Night"))) == "outside_schedule"


def test_a_group_with_a_schedule_needs_a_trusted_clock():
    assert refusal(*at("front", 9, trusted=False, groups=("Office",))) == "clock_untrusted"
    assert refusal(*at("front", 9, trusted=False, groups=("Office", "Guards"))) is None


def test_damaged_rules_refuse_whoever_depends_on_them():
    lost = Rules(damaged=True)
    assert refusal(*at("front", 9, lost, schedule=Schedule.parse("daily"))) == "damaged_record"
    assert refusal(*at("front", 9, lost)) is None


@pytest.mark.parametrize(
    ("text", "admitted"),  # at 23:00 on the eve, 03:00 and 23:00 on the holiday, and 03:00 after it
    [
        ("daily 22:00-06:00", [True, False, False, False]),
        ("daily 22:00-06:00; holidays 22:00-06:00", [True, True, True, True]),
        ("holidays", [False, True, True, False]),
    ],
)
def test_a_night_around_a_holiday(text, admitted):
    schedule = Schedule.parse(text)
    assert [not refusal(*at("front", hours, schedule=schedule)) for hours in (47, 51, 71, 75)] == admitted


def test_the_week_shows_holidays_and_they_are_no_weekday():
    assert Schedule.parse("Mon-Fri, Holidays 9-17").week.endswith("Sat-Sun no access; Holidays 09:00-17:00")
    for text in ("fri-holidays 9-17", "mon-fri 8-18; holidays"):
        with pytest.raises(UsageError):
            Schedule.parse(text)


SCHEDULES = st.sampled_from(
    [None, *map(Schedule.parse, ["mon-fri 8-18", "weekends", "hol 9-13", "22:00-06:00"])]
)
DOORS = st.sampled_from([None, frozenset({"front"}), frozenset({"lab"})])


@settings(derandomize=True, max_examples=200, deadline=None)
@given(SCHEDULES, DOORS, SCHEDULES, DOORS, st.integers(0, 168))
def test_own_limits_and_a_rival_definition_only_narrow(schedule, doors, other_schedule, other_doors, hours):
    one, other = Rules({1: Group("G", schedule, doors)}), Rules({2: Group("g", other_schedule, other_doors)})
    holidays = RULES.without({1, 2, 3})

    def admits(rules, **fields):
        return not refusal(*at("front", hours, rules.join(holidays), groups=("G",), **fields))

    both = admits(one) and admits(other)
    assert admits(one.join(other)) == admits(one, schedule=other_schedule, doors=other_doors) == both
    assert Rules.from_json(one.join(holidays).to_json()) == one.join(holidays)
