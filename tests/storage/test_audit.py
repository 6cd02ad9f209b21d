from datetime import UTC, datetime, timedelta

import pytest

from retinagate.access.audit import Event, Kind
from retinagate.access.clock import Now
from retinagate.access.decision import Outcome
from retinagate.config.schema import RetentionConfig
from retinagate.storage import audit
from retinagate.storage.errors import StoreUnwritable
from retinagate.storage.history import History
from retinagate.storage.store import Store
from tests.storage.helpers import KEY, enrol, sql

YEARS = timedelta(days=4000)
FAULT = Event(Kind.DECISION, Outcome.FAULT, "camera_fault")


def fill(store, count):
    with store.transaction():
        for _ in range(count):
            store.record(Event(Kind.DECISION, Outcome.DENIED, "no_match"))


def numbers(records):
    return [record.sequence for record in records]


def run_for(store, hours, retention, start=0, trusted=True):
    for hour in range(start, start + hours + 1):
        while store.maintain(Now(datetime.now(UTC), hour * 3600.0, trusted), retention):
            pass


@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        ("UPDATE audit SET outcome = 'granted' WHERE sequence = 3", "record 3 was altered"),
        ("UPDATE audit SET time = 'never' WHERE sequence = 5", "record 5 was altered"),
        ("DELETE FROM audit WHERE sequence = 1", "record 1 is missing"),
        ("DELETE FROM audit WHERE sequence = 3", "record 3 is missing"),
        ("DELETE FROM audit WHERE sequence > 3", "record 4 is missing"),
        ("DELETE FROM audit", "record 1 is missing"),
        ("UPDATE audit SET sequence = 6 WHERE sequence = 2", "record 6 does not belong to the trail"),
    ],
)
def test_any_edit_breaks_the_chain(store, state, statement, problem):
    fill(store, 5)
    assert store.audit.verify().intact
    sql(state, statement)
    assert store.audit.verify().problem == problem
    assert Outcome.GRANTED not in [record.event.outcome for record in store.audit.read()]


def test_filters(store):
    ann = enrol(store, "Ann")
    assert History(store, "door").last_entry(ann.id) is None
    fill(store, 3)
    store.record(Event(Kind.DECISION, Outcome.GRANTED, "match", ann.id))
    store.record(Event(Kind.VERIFY, Outcome.GRANTED, "match", ann.id))
    now, read = datetime.now(UTC), store.audit.read
    assert numbers(read(person_id=ann.id)) == [1, 5, 6]
    assert numbers(read(outcome=Outcome.DENIED, last=2)) == [3, 4]
    assert numbers(read(last=0)) == numbers(read(since=now + YEARS)) == numbers(read(until=now - YEARS)) == []
    assert numbers(read(since=now - YEARS, until=now + YEARS, after=4, last=99)) == [5, 6]
    assert History(store, "door").last_entry(ann.id)["sequence"] == next(read(after=4)).sequence


def test_delivery_resumes_where_it_stopped(store, state):
    fill(store, 5)
    store.audit.mark_delivered(2)
    store.close()
    with Store.open(state, KEY) as again:
        assert (numbers(again.audit.undelivered(2)), again.audit.backlog) == ([3, 4], 3)


def test_repeated_faults_coalesce_and_none_is_uncounted(store, monkeypatch):
    for _ in range(1000):
        store.record(FAULT)
    fill(store, 2)
    for _ in range(3):
        store.record(FAULT)
    monkeypatch.setattr(audit, "COALESCING_WINDOW", 0)
    run_for(store, 0, RetentionConfig())
    assert [record.count for record in store.audit.read()] == [1, 999, 1, 1, 1, 2]


def test_a_failed_write_loses_no_count(store):
    for _ in range(3):
        store.record(FAULT)
    with pytest.raises(StoreUnwritable), store.transaction():
        fill(store, 1)
        raise StoreUnwritable("the disk is full")
    fill(store, 1)
    assert [record.count for record in store.audit.read()] == [1, 2, 1] and store.audit.verify().intact


def test_the_trail_is_bounded_and_still_verifies(store, state):
    fill(store, 2500)
    run_for(store, 0, RetentionConfig(audit_records=100))
    assert numbers(store.audit.read()) == list(range(2401, 2501))
    assert (store.audit.verify().records, store.audit.backlog) == (100, 100)
    sql(state, "DELETE FROM audit WHERE sequence = 2401")
    assert not store.audit.verify().intact


def test_records_go_when_their_time_has_been_run(store):
    retention = RetentionConfig(audit_days=1)
    fill(store, 2)
    run_for(store, 12, retention)
    fill(store, 1)
    run_for(store, 11, retention, start=12)
    assert numbers(store.audit.read()) == [1, 2, 3]
    run_for(store, 2, retention, start=23)
    assert numbers(store.audit.read()) == [3] and store.audit.verify().intact


def test_an_edited_age_prunes_nothing(store, state):
    fill(store, 3)
    sql(state, "UPDATE audit SET running_time = -999999999")
    run_for(store, 0, RetentionConfig())
    assert sql(state, "SELECT count(*) FROM audit") == [(3,)]


def test_a_jump_of_the_clock_erases_nothing(store):
    now, retention = datetime.now(UTC), RetentionConfig(audit_days=1, expired_days=1)
    enrol(store, "Ann", valid_until=now + timedelta(days=1))
    for minute, wall in enumerate([now, now + YEARS, now + 2 * YEARS, now - YEARS, now]):
        store.maintain(Now(wall, minute * 60.0, True), retention)
    assert len(store.people) == 1 and numbers(store.audit.read()) == [1]


def test_the_long_expired_are_erased_unless_renewed(store):
    past, retention = datetime.now(UTC) - YEARS, RetentionConfig(expired_days=1)
    enrol(store, "Ann", valid_until=past)
    bob = enrol(store, "Bob", valid_until=past)
    run_for(store, 30, retention, trusted=False)
    run_for(store, 23, retention, start=30)
    assert len(store.people) == 2
    store.people.change(bob.id, valid_until=None)
    run_for(store, 1, retention, start=53)
    assert [person.name for person in store.people.all()] == ["Bob"]
    assert next(store.audit.read(last=1)).event.actor == "retention"


def test_only_a_trusted_clock_takes_the_latest_time_back(store):
    fill(store, 1)
    latest = store.audit.latest_time
    store.maintain(Now(latest - YEARS, 0, False), RetentionConfig())
    assert store.audit.latest_time == latest
    store.maintain(Now(latest - YEARS, 0, True), RetentionConfig())
    assert store.audit.latest_time == latest - YEARS


def test_an_idle_door_remembers_how_far_its_clock_has_come(store):
    later = datetime(2100, 1, 1, tzinfo=UTC)
    store.maintain(Now(later, 0, True), RetentionConfig())
    assert store.audit.latest_time == later


def test_one_round_of_upkeep_prunes_only_a_batch(store):
    fill(store, 1200)
    now, retention = Now(datetime.now(UTC), 0, True), RetentionConfig(audit_records=100)
    assert store.maintain(now, retention) and store.audit.verify().records == 200
    assert not store.maintain(now, retention) and store.audit.verify().records == 100
