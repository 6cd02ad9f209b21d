"""The station's copies of its doors' audit trails: real stores, and the real messages without a broker."""

import io
import json
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from retinagate.access.audit import Event, Kind
from retinagate.access.clock import Now
from retinagate.access.decision import Outcome
from retinagate.config.schema import RetentionConfig
from retinagate.site import administration
from retinagate.site.follower.trail import batch_for
from retinagate.site.state import require_station
from retinagate.site.station import collector
from retinagate.site.station.collector import GAP, REWRITTEN, Collector, recent_flaws
from retinagate.site.wire.trail import BATCH, TrailBatch, TrailRequest
from retinagate.storage.backup import Backup
from retinagate.storage.history import History, Search
from retinagate.storage.store import DAY, Store
from tests.site.helpers import PHRASE, Member
from tests.storage.helpers import KEY, enrol, sql

START = datetime(2027, 1, 1, tzinfo=UTC)
FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def boxes(tmp_path):
    station, *doors = members = [Member(tmp_path, name, 1883) for name in ("station", "front", "back")]
    administration.create(station.store)
    for door in doors:
        door.join(station)
    yield members
    for member in members:
        member.store.close()


def decide(door, count, person_id=None, outcome=Outcome.GRANTED):
    with door.store.transaction():
        for number in range(count):
            event = Event(Kind.DECISION, outcome, "match", person_id)
            door.store.audit.append(event, START + timedelta(seconds=number // 3))


def collect(station, door):
    role, collecting = require_station(station.store), Collector(station.store)
    collecting.note(door.device_id, door.store.audit.chain.mark)
    while request := collecting.requests(role, {door.device_id}).get(door.device_id):
        sealed = batch_for(door.store, TrailRequest.open(request.seal(KEY), KEY)).seal(KEY)
        collecting.receive(door.device_id, role.doors[door.device_id], TrailBatch.open(sealed, KEY))


def found(station, **search):
    return list(History(station.store, "station").all(Search(**search)))


def flaws(station):
    return [(each["reason"], each.get("detail")) for each in found(station, kind=Kind.DAMAGE)]


def maintain(box, **limits):
    while box.store.maintain(Now(START, 0, True), RetentionConfig(**limits)):
        pass


@pytest.mark.parametrize("count", [0, BATCH - 1, BATCH, 2 * BATCH + 7])
def test_the_copy_equals_the_doors_own_trail(boxes, count):
    station, front, _ = boxes
    decide(front, count)
    for _ in range(2):
        collect(station, front)
    copies = sorted(found(station, door="front"), key=lambda each: each["sequence"])
    assert copies == [each.to_json() | {"door": "front"} for each in front.store.audit.read()]
    assert not recent_flaws(station.store) and station.store.audit_problem() is None


def test_a_trail_that_was_put_back_is_noticed_and_both_branches_are_kept(boxes):
    station, front, _ = boxes
    decide(front, 5)
    image = front.image()
    for later in (1, 3, 9):  # shorter than what was collected, as long, and longer
        decide(front.put_back(image), 3)
        collect(station, front)
        noticed, denied = len(flaws(station)), len(found(station, outcome=Outcome.DENIED))
        decide(front.put_back(image), later, f"{later:032x}", Outcome.DENIED)
        collect(station, front)
        assert [reason for reason, _ in flaws(station)[noticed:]] == [REWRITTEN]
        assert len(found(station, outcome=Outcome.DENIED)) == denied + later
        assert len(found(station, outcome=Outcome.GRANTED)) == 8
    assert recent_flaws(station.store) == {"front": REWRITTEN}
    station.store.ledger.set("running_time", DAY)
    assert not recent_flaws(station.store) and flaws(station)


@pytest.mark.parametrize("harm", ["DELETE FROM audit", "UPDATE audit SET outcome = 'denied'"])
@pytest.mark.parametrize("first, last", [(2, 3), (4, 4), (6, 7)])
def test_records_that_are_gone_or_altered_at_the_door_are_a_gap(boxes, harm, first, last):
    station, front, _ = boxes
    collect(station, front)
    decide(front, 6)
    sql(front.state_dir, f"{harm} WHERE sequence BETWEEN ? AND ?", first, last)
    collect(station, front)
    assert flaws(station) == [(GAP, f"records {first} to {last} were gone from the door, or altered")]
    assert len(found(station, kind=Kind.DECISION)) == 6 - (last - first + 1)


def test_a_new_box_under_a_new_invitation_is_no_flaw_and_the_old_history_stays(boxes, tmp_path):
    station, front, _ = boxes
    decide(front, 4)
    collect(station, front)
    administration.expel(station.store, "front")
    boxes.append(new := Member(tmp_path / "new", "front", 1883).join(station))
    decide(new, 1, outcome=Outcome.DENIED)
    collect(station, new)
    assert not flaws(station) and len(found(station, door="front", kind=Kind.DECISION)) == 5


def test_only_the_answer_to_the_open_request_counts(boxes):
    station, front, _ = boxes
    role, collecting = require_station(station.store), Collector(station.store)
    old = batch_for(front.store, TrailRequest(nonce="earlier", after=0))
    collecting.note("front", front.store.audit.chain.mark)
    assert collecting.requests(role, {"front"})
    collecting.receive("front", role.doors["front"], old)
    assert not found(station, door="front")
    forged = json.loads(old.model_dump_json())
    forged["entries"][0][2] = "=yesterday"
    with pytest.raises(ValueError):
        TrailBatch.model_validate(forged)
    with pytest.raises(ValueError):
        TrailBatch.open(old.seal(KEY), bytes(32))


def test_a_nearly_full_disk_is_left_to_the_station_itself(boxes, monkeypatch):
    station, front, _ = boxes
    monkeypatch.setattr(collector, "RESERVE", 2**62)
    collect(station, front)
    assert not found(station, door="front")


def test_retention_counts_each_door_alone_and_from_the_records_own_age(boxes):
    station, front, back = boxes
    decide(back, 3)
    back.store.ledger.set("running_time", 300 * DAY)
    decide(back, 2, outcome=Outcome.DENIED)
    decide(front, 1200)
    for door in (back, front):
        collect(station, door)
    maintain(station, audit_records=100)
    assert station.store.collected.counts() == {"back": 6, "front": 100}
    station.store.ledger.set("running_time", 66 * DAY)
    maintain(station)
    assert [each["outcome"] for each in found(station, door="back")] == ["denied"] * 2
    assert station.store.audit_problem() is None


def test_the_note_of_a_gap_keeps_no_older_record_past_its_time(boxes):
    station, front, _ = boxes
    collect(station, front)
    decide(front, 2 * BATCH)
    sql(front.state_dir, "DELETE FROM audit WHERE sequence = 3")
    for box in (station, front):
        box.store.ledger.set("running_time", 300 * DAY)
    collect(station, front)
    for day, left in ((366, [GAP]), (666, [])):
        station.store.ledger.set("running_time", day * DAY)
        maintain(station)
        assert [each["reason"] for each in found(station, door="front")] == left
        assert station.store.collected.verify("front").intact


def test_erasure_takes_the_name_from_every_doors_records(boxes):
    station, front, _ = boxes
    ada = enrol(station.store, "Ada Lovelace")
    decide(front, 1, ada.id)
    collect(station, front)
    assert History(station.store, "station").last_entry(ada.id)["user"] == "Ada Lovelace"
    station.people.remove(ada.id)
    assert "Lovelace" not in json.dumps(found(station))
    assert not any(b"Lovelace" in path.read_bytes() for path in station.state_dir.iterdir())


@pytest.mark.parametrize(
    "harm, problem",
    [
        ("UPDATE collected SET outcome = 'denied' WHERE number = 3", "altered"),
        ("DELETE FROM collected WHERE number = 1", "missing"),
        ("DELETE FROM collected WHERE number = 3", "missing"),
        ("DELETE FROM collected WHERE number = 5", "missing"),
    ],
)
def test_tampering_at_the_station_shows(boxes, harm, problem):
    station, front, _ = boxes
    decide(front, 4)
    collect(station, front)
    sql(station.state_dir, harm)
    assert problem in station.store.audit_problem()
    assert "denied" not in json.dumps(found(station))


@pytest.mark.parametrize("bare, kept", [(True, 2), (False, 5)])
def test_a_restore_keeps_a_dead_doors_history_and_catches_up_with_a_live_one(boxes, bare, kept):
    station, front, _ = boxes
    decide(front, 2)
    collect(station, front)
    backup = station.backup()
    assert Backup(io.BytesIO(backup), PHRASE).check().audit_problem is None
    decide(front, 3)
    collect(station, front)
    station.restore(backup, bare=bare)
    assert len(found(station, kind=Kind.DECISION)) == kept
    collect(station, front)
    assert len(found(station, kind=Kind.DECISION)) == 5 and not flaws(station)


def test_pages_give_every_match_once_and_in_order(boxes):
    station, *doors = boxes
    ada = enrol(station.store, "Ada").id
    for box in boxes:
        decide(box, 7, ada)
        decide(box, 5, outcome=Outcome.DENIED)
    for door in doors:
        collect(station, door)
    everything, history = found(station), History(station.store, "station")
    assert len(everything) == sum(box.store.audit.chain.head for box in boxes)
    assert [each["time"] for each in everything] == sorted(each["time"] for each in everything)
    moments = st.none() | st.integers(0, 3).map(lambda seconds: START + timedelta(seconds=seconds))
    searches = st.builds(
        Search,
        st.sampled_from([None, "station", "front"]),
        st.sampled_from([None, ada]),
        moments,
        moments,
        st.sampled_from([None, Outcome.DENIED]),
        st.sampled_from([None, Kind.DECISION]),
        st.booleans(),
    )

    @settings(derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck))
    @given(searches, st.integers(1, 9))
    def check(search, limit):
        def matches(record):
            time, fields = datetime.fromisoformat(record["time"]), ("door", "person_id", "outcome", "kind")
            in_time = (search.since or time) <= time and (not search.until or time < search.until)
            return in_time and all(getattr(search, each) in (None, record.get(each)) for each in fields)

        records, past = history.page(search, limit)
        while past:
            more, past = history.page(search, limit, past)
            records += more
        assert records == list(filter(matches, everything))[:: -1 if search.newest_first else 1]

    check()


def test_a_store_of_the_first_release_can_collect(boxes, tmp_path):
    shutil.copy(FIXTURES / "format-1/store.db", tmp_path)
    station, front = boxes[0], Member(tmp_path, "front-door", 1883)
    boxes.append(front)
    station.store.close()
    station.store = Store.open(tmp_path, bytes.fromhex((FIXTURES / "format-1/key").read_text()))
    collect(station, front.join(station))
    assert [each["reason"] for each in found(station, door="front-door")] == ["joined"]


def test_the_first_backup_and_batch_with_history_still_open(tmp_path):
    with (FIXTURES / "format-2-history/backup").open("rb") as file:
        Backup(file, PHRASE).restore(tmp_path, KEY, lambda store: None)
    batch = TrailBatch.open((FIXTURES / "format-2-history/site-trail").read_bytes(), KEY)
    with Store.open(tmp_path, KEY) as store:
        records = list(History(store, "station").all(Search(door="front", kind=Kind.DECISION)))
        assert store.site_lockdown and store.audit_problem() is None
    assert [(each["sequence"], each["user"]) for each in records] == [(2, "Sample"), (3, "Sample")]
    assert [(each.sequence, each.outcome) for each in batch.entries[1:]] == [(2, "granted"), (3, "granted")]
