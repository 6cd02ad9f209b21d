import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retinagate.access import enrolment, policy
from retinagate.access.claims import Claims
from retinagate.access.clock import Now, clock_is_trusted, parse_time
from retinagate.access.decision import Outcome, Reason
from retinagate.access.lockout import Lockout
from retinagate.access.person import Person, clean_name, name_key
from retinagate.access.schedule import Schedule
from retinagate.door.sight import fingerprint
from retinagate.errors import UsageError
from retinagate.storage.records import PersonRecord
from retinagate.storage.sealing import encode

PARIS = ZoneInfo("Europe/Paris")
MONDAY = datetime(2030, 7, 1, tzinfo=PARIS)
NOON = Now(MONDAY + timedelta(hours=12), 0.0, trusted=True)
ANN = Person("Ann", consent=MONDAY)
HOUR = timedelta(hours=1)

seeded = settings(derandomize=True, deadline=None, database=None)
moments = st.integers(-200, 200).map(lambda hours: MONDAY + hours * HOUR)
people = st.builds(
    Person,
    name=st.just("Ann"),
    consent=moments,
    enabled=st.booleans(),
    valid_from=st.none() | moments.filter(lambda moment: moment < MONDAY),
    valid_until=st.none() | moments.filter(lambda moment: moment > MONDAY),
    schedule=st.none() | st.just(Schedule.parse("mon-fri 8-18")),
    doors=st.none() | st.frozensets(st.sampled_from(["front", "back"])),
)
records = st.builds(PersonRecord, people, disabled_here=st.booleans(), awaiting_update=st.booleans())


def decide(reason, person, now=NOON, *, disabled_here=False, awaiting_update=False, **door):
    front = policy.DoorState("front", lockdown=False, in_service=True, locked_out=False)
    visit = person and policy.Visit(person, now, disabled_here, awaiting_update)
    return policy.decide(reason, replace(front, **door), visit, now.wall)


@pytest.mark.parametrize(
    ("limits", "reason"),
    [
        ({}, Reason.MATCH),
        ({"enabled": False}, Reason.DISABLED),
        ({"doors": frozenset({"back"})}, Reason.WRONG_DOOR),
        ({"doors": frozenset()}, Reason.WRONG_DOOR),
        ({"doors": frozenset({"front"})}, Reason.MATCH),
        ({"valid_from": NOON.wall + HOUR}, Reason.NOT_YET_VALID),
        ({"valid_from": NOON.wall}, Reason.MATCH),
        ({"valid_until": NOON.wall}, Reason.EXPIRED),
        ({"schedule": Schedule.parse("mon 12-13")}, Reason.MATCH),
        ({"schedule": Schedule.parse("mon 10-11")}, Reason.OUTSIDE_SCHEDULE),  # noon in Paris is 10:00 UTC
    ],
)
def test_each_limit_gives_its_reason(limits, reason):
    assert decide(Reason.MATCH, replace(ANN, **limits)).reason is reason


@pytest.mark.parametrize(
    ("state", "reason"),
    [
        ({"disabled_here": True}, Reason.DISABLED),
        ({"awaiting_update": True}, Reason.AWAITING_UPDATE),
        ({"in_service": False}, Reason.OUT_OF_SERVICE),
        ({"locked_out": True}, Reason.LOCKED_OUT),
    ],
)
def test_each_state_of_the_door_gives_its_reason(state, reason):
    assert decide(Reason.MATCH, ANN, **state).reason is reason
    assert decide(Reason.LOCAL_OPEN, None, **state).reason is Reason.LOCAL_OPEN


@seeded
@given(records, moments, st.booleans(), st.booleans())
def test_a_match_is_granted_exactly_when_nothing_forbids_it(record, wall, trusted, lockdown):
    person, here = (
        record.person,
        {"disabled_here": record.disabled_here, "awaiting_update": record.awaiting_update},
    )
    limited = person.valid_from or person.valid_until or person.schedule
    allowed = (
        not (lockdown or any(here.values()))
        and person.enabled
        and (person.doors is None or "front" in person.doors)
        and (trusted or not limited)
        and (person.valid_from or wall) <= wall < (person.valid_until or wall + HOUR)
        and (not person.schedule or (wall.weekday() < 5 and 8 <= wall.hour < 18))
    )
    decision = decide(Reason.MATCH, person, Now(wall, 0, trusted), lockdown=lockdown, **here)
    assert (decision.outcome is Outcome.GRANTED) == allowed


@pytest.mark.parametrize("reason", Reason)
def test_lockdown_overrules_every_grant_and_nothing_else_becomes_one(reason):
    assert decide(reason, None, lockdown=True).outcome is not Outcome.GRANTED
    assert decide(reason, ANN).reason is (Reason.NO_MATCH if reason is Reason.CARD_ONLY else reason)


def test_a_match_with_someone_just_removed_is_no_match():
    assert decide(Reason.MATCH, None).reason is Reason.NO_MATCH


def test_a_decision_is_published_in_utc_without_the_persons_id():
    published = decide(Reason.MATCH, ANN).to_json()
    assert published == {
        "id": published["id"],
        "time": "2030-07-01T10:00:00.000Z",
        "expires": "2030-07-01T10:00:05.000Z",
        "outcome": "granted",
        "reason": "match",
        "user": "Ann",
    }


def test_the_manual_lists_every_reason_with_its_remedy():
    manual = (Path(__file__).parents[2] / "docs" / "access.md").read_text()
    assert [each for each in Reason if f"| `{each}` | {each.outcome} |" not in manual] == []
    assert [each for each in Reason if each.remedy not in manual] == []


@seeded
@given(records)
def test_a_person_survives_being_stored(record):
    assert PersonRecord.parse(encode(record.to_json())) == record


@pytest.mark.parametrize(
    ("text", "open_at", "shut_at"),
    [
        ("mon-fri 08:00-18:00", ["0 08:00", "4 17:59"], ["0 07:59", "0 18:00", "5 12:00"]),
        (" Mon \N{EN DASH} Friday 8 - 18 ;SAT 9-13; ", ["2 09:00", "5 12:59"], ["5 13:00", "6 10:00"]),
        ("mon-fri 8-18, sat 9-13", ["0 17:00", "5 10:00"], ["5 17:00"]),
        ("mon,wed 9-12,14-17", ["0 09:00", "2 16:00"], ["0 13:00", "1 10:00"]),
        ("sun 22:00-06:00", ["6 23:00", "0 05:59"], ["6 05:00", "0 06:00"]),
        ("fri-mon", ["4 00:00", "0 23:59"], ["1 00:00"]),
        ("9-17", ["6 09:00"], ["6 17:00"]),
        ("weekends 0-24", ["5 00:00", "6 23:59"], ["0 00:00"]),
    ],
)
def test_schedules_as_people_write_them(text, open_at, shut_at):
    def allows(when):
        return Schedule.parse(text).allows(datetime.fromisoformat(f"2030-07-0{1 + int(when[0])}{when[1:]}"))

    assert all(map(allows, open_at))
    assert not any(map(allows, shut_at))


AMBIGUOUS = [
    *("8-18 mon-fri", "mon-fri; 8-18", "8-18; sat 9-13", "mon; tue 8-18", "mon-fri 8-18; sat"),
    *("mon 9-5", "mon-fri 12:30-5", "mon 09:00-05:00", "mon 13-5", "mon 18-12", "mon 10-02"),
    *("mon-fri 9-12,1-5", "mon 1-5", "mon 7-9", "mon 09:00-12:00,01:00-05:00"),
    *("mon-fri 17-13", "mon 22:00-14:00"),
    *("daily 8-18; sat 9-13", "sun 22-6; mon 05:00-09:00"),
]


@pytest.mark.parametrize(
    "text", ["", ";", "mon 9-9", "mon 25-26", "mon 9:60-10", "t 9-17", "mon- 9-17", *AMBIGUOUS]
)
def test_a_schedule_that_could_be_misread_is_refused(text):
    with pytest.raises(UsageError, match="schedule"):
        Schedule.parse(text)


@pytest.mark.parametrize(
    ("text", "week"),
    [
        ("mon-fri 8-18; sat 9-13", "Mon-Fri 08:00-18:00; Sat 09:00-13:00; Sun no access"),
        ("sun 22-6", "Mon 00:00-06:00; Tue-Sat no access; Sun 22:00-24:00"),
        ("01:00-05:00,18:00-24:00", "Mon-Sun 01:00-05:00, 18:00-24:00"),
        ("daily 18:00-08:00", "Mon-Sun 00:00-08:00, 18:00-24:00"),
        ("7-19", "Mon-Sun 07:00-19:00"),
    ],
)
def test_the_week_is_told_as_it_was_understood(text, week):
    assert Schedule.parse(text).week == week


@pytest.mark.parametrize(
    ("text", "week"),
    [
        ("mon 12:30-5", "Mon 12:30-24:00; Tue 00:00-05:00; Wed-Sun no access"),
        ("mon-fri 9-12,1-5", "Mon-Fri 01:00-05:00, 09:00-12:00; Sat-Sun no access"),
        ("mon-fri; 8-18", "Mon-Fri 00:00-24:00; Sat-Sun 08:00-18:00"),
    ],
)
def test_an_ambiguous_schedule_that_is_stored_keeps_its_meaning(text, week):
    schedule = Person.from_json(ANN.to_json() | {"schedule": text}).schedule
    assert schedule.doubt and schedule.week == week


@seeded
@given(st.text("montuefri0123456789:-,; \N{SUPERSCRIPT TWO}", max_size=20))
def test_any_schedule_text_is_refused_or_can_be_stored(text):
    try:
        schedule = Schedule.parse(text)
    except UsageError:
        return
    assert Schedule.parse(schedule.text) == schedule


@pytest.fixture
def box_in_paris():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST")
        time.tzset()
        yield
    time.tzset()


def test_a_bare_date_covers_its_whole_local_day(box_in_paris):
    assert parse_time("2030-07-01") == MONDAY
    assert parse_time("2030-07-01", end_of_day=True) == MONDAY + 24 * HOUR
    assert parse_time(" 2030-07-01t10:00z") == parse_time("2030-07-01 12:00") == NOON.wall
    for bad in ("01/07/2030", "2030-02-30", "9999-12-31", ""):
        with pytest.raises(UsageError):
            parse_time(bad, end_of_day=True)


def test_access_cannot_end_before_it_begins():
    with pytest.raises(UsageError):
        replace(ANN, valid_from=MONDAY, valid_until=MONDAY)


@pytest.mark.parametrize(
    ("synchronised", "battery", "trail_ahead", "trusted"),
    [(True, False, 9, True), (False, False, -9, False), (False, True, -9, True), (False, True, 9, False)],
)
def test_when_a_clock_is_trusted(synchronised, battery, trail_ahead, trusted):
    wall = datetime.now(UTC)
    latest = wall + trail_ahead * HOUR
    assert clock_is_trusted(wall, synchronised=synchronised, was_right=battery, latest_time=latest) == trusted


@pytest.mark.parametrize("name", ["a/b+c#", "=SUM(A1)", 'O\'Neil "Jr"', "[red]x", "李雷", "क्\u200cष"])
def test_odd_names_stay_as_they_are(name):
    assert clean_name(f" {name}\r\n") == name


@pytest.mark.parametrize("name", ["", " ", "\u200b", "a\x1b[2J", "a\nb", "a\u202eb", "a\udcff", "x" * 201])
def test_names_that_could_deceive_are_refused(name):
    with pytest.raises(UsageError):
        clean_name(name)


def test_names_that_look_alike_are_one_name():
    assert name_key("ZOE\u0308  Li\u200b") == name_key("zoë li") != name_key("zoe li")


def test_five_misses_in_a_row_make_the_reader_wait():
    lockout = Lockout()
    for finding in [*[Reason.NO_MATCH] * 4, Reason.MATCH, *[Reason.NO_MATCH] * 4]:
        lockout = lockout.after(finding, 0)
    for finding in (Reason.TOO_DARK, Reason.CAMERA_FAULT, Reason.REPLAY, Reason.LOCAL_OPEN):
        lockout = lockout.after(finding, 0)
    assert (lockout.failures, lockout.remaining(0)) == (4, 0)
    lockout = lockout.after(Reason.NO_MATCH, 100).after(Reason.MATCH, 110).after(Reason.NO_MATCH, 120)
    assert lockout.remaining(120) == 10
    assert Lockout(lockout.failures, 5).remaining(5) == 30
    assert lockout.at(130).failures == 0


def test_a_claim_serves_once_within_ten_seconds():
    claims = Claims()
    claims.make("ann", 0)
    claims.make("bob", 1)
    assert claims.take(11).person_id == "bob"
    assert claims.take(11) is None
    claims.make("ann", 20)
    assert claims.take(30.1) is None


def test_a_fingerprint_follows_the_pixels_that_recognition_reads():
    frame = np.random.default_rng(0).integers(0, 255, (8, 8, 3), dtype=np.uint8)
    tinted, touched = frame.copy(), frame.copy()
    tinted[..., 0] = 0
    touched[0, 0, 1] += 1
    same = (frame[..., ::-1], tinted, np.asfortranarray(frame[..., 1]))
    assert {fingerprint(each) for each in same} == {fingerprint(frame)} != {fingerprint(touched)}


def test_captures_are_one_eye_if_a_chain_of_matches_links_them():
    def check(*gazes):
        samples = [enrolment.Labelled(f"{gaze}.jpg", gaze) for gaze in gazes]
        enrolment.check_one_eye(samples, lambda one, other: abs(one - other) <= 1)

    check(1, 3, 2)
    with pytest.raises(enrolment.EnrolmentRefused, match=r"7\.jpg"):
        check(1, 2, 7, 8)


def test_an_eye_that_matches_none_of_the_persons_is_asked_about_and_a_third_refused():
    def question(mode, enrolled, new):
        return enrolment.question_about_eye(
            ANN, enrolment.Mode(mode), enrolled, [new], lambda one, other: abs(one - other) <= 1
        )

    assert question("add_eye", [1, 10], 11) is question("replace", [1, 10], 11) is None
    assert ANN.id in question("add_eye", [1, 3, 2], 10)
    assert "take the place" in question("replace", [1, 10], 20)
    with pytest.raises(enrolment.EnrolmentRefused, match="two eyes"):
        question("add_eye", [1, 10], 20)


def test_an_eye_belongs_to_one_person():
    samples = [enrolment.Labelled("a.jpg", 0)]
    enrolment.check_not_enrolled(samples, ANN, lambda _: ANN)
    for enrolling in (None, Person("Bob", MONDAY)):
        with pytest.raises(enrolment.EnrolmentRefused, match="Ann"):
            enrolment.check_not_enrolled(samples, enrolling, lambda _: ANN)


@pytest.mark.parametrize(
    ("existing", "mode", "consent", "captures", "complaint"),
    [
        (None, "new", False, 2, "--consent"),
        (ANN, "new", True, 2, "someone else.*--add-eye or --replace"),
        (None, "add_eye", True, 2, "leave out --add-eye"),
        (None, "new", True, 11, "not 11"),
    ],
)
def test_enrolment_requests_that_are_refused(existing, mode, consent, captures, complaint):
    with pytest.raises(UsageError, match=complaint):
        enrolment.check_request("Ann", existing, enrolment.Mode(mode), consent=consent, captures=captures)
