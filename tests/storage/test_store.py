import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest

from retinagate.access.audit import Event, Kind
from retinagate.access.clock import Now
from retinagate.config.schema import RetentionConfig
from retinagate.errors import UsageError
from retinagate.storage import seen
from retinagate.storage.errors import StoreBusy, StoreError, StoreUnwritable, UnknownPerson, WrongKey
from retinagate.storage.keys import create_key_file, read_key
from retinagate.storage.store import Store
from tests.storage.helpers import KEY, capture, enrol, sql

CHECKOUT = Path(__file__).parents[2]


def on_disk(state):
    """Read by another process: closing a file here would drop SQLite's locks on it."""
    return subprocess.run(["cat", *state.iterdir()], capture_output=True, check=True).stdout


def test_everything_survives_a_restart(store, state):
    ann = enrol(store, "Ann", account="ann")
    captures = store.people.captures(ann.id)
    store.people.set_enabled(ann.id, False)
    store.set_lockdown(True)
    store.set_failures(5)
    store.record(Event(Kind.DECISION), [b"picture"])
    assert store.first_use("request")
    store.close()
    with Store.open(state, KEY) as again:
        assert not again.people.with_account("ann").enabled
        assert again.people.captures(again.people.require(" aNN")) == captures
        assert [codes for *_, codes in again.people.index_codes()] == [each.codes for each in captures]
        assert (again.lockdown, again.failures) == (True, 5)
        assert again.has_seen(b"picture") and again.has_seen(captures[0].picture)
        assert not again.has_seen(b"another") and not again.first_use("request")


def test_nothing_personal_is_readable_and_the_files_are_private(store, state):
    person = enrol(store, "Annabel Lee", account="annabel")
    stored, everything = store.people.captures(person.id)[0], on_disk(state)
    for secret in (b"nnabel", stored.template[:16], stored.codes[:16], stored.picture, KEY, store.secret):
        assert secret not in everything
    assert {path.stat().st_mode & 0o077 for path in (state, *state.iterdir())} == {0}


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_leaves_no_files_of_its_own(state):
    state.mkdir()
    os.chown(state, 4321, 4321)
    with Store.create(state, create_key_file(state / "key", owner_of=state)) as store:
        enrol(store, "Ann")
        assert {path.stat().st_uid for path in state.iterdir()} == {4321}


def test_names_and_accounts_are_unique(store):
    ann, bob = enrol(store, "Ann", account="ann"), enrol(store, "Bob")
    for clash in ({"name": "ANN"}, {"account": "ann"}):
        with pytest.raises(UsageError, match="already"):
            store.people.change(bob.id, **clash)
    store.people.change(ann.id, name="Anna")
    assert store.people.change(bob.id, name="Ann").id == store.people.require("ann")
    with pytest.raises(UnknownPerson):
        store.people.require("Bob")


def test_adding_and_replacing_captures(store):
    heard, ann, new = [], enrol(store, "Ann"), capture()
    store.people.watch(lambda *change: heard.append(change))
    store.people.add_captures(ann.id, [capture()])
    assert store.people.template_count(ann.id) == 3
    with pytest.raises(UsageError, match="at most 20"):
        store.people.add_captures(ann.id, [capture()] * 18)
    store.people.add_captures(ann.id, [new], replace=True)
    store.people.set_enabled(ann.id, False)
    assert store.people.captures(ann.id) == [new]
    assert heard == [(ann.id, True), (ann.id, True), (ann.id, False)]


def test_removal_leaves_no_stored_byte_of_the_person(store, state):
    chance = random.Random(0)
    people = [enrol(store, f"Person {number}", chance.randrange(4200, 24000)) for number in range(120)]
    for person in chance.sample(people, 30):
        query = "SELECT sealed FROM {} WHERE person_id = ?"
        blobs = [
            row[0] for table in ("templates", "codes") for row in sql(state, query.format(table), person.id)
        ]
        roots = [row[0] for row in sql(state, "SELECT sealed FROM root")]
        assert blobs[0][:16] in on_disk(state)
        store.people.remove(person.id)
        left = on_disk(state)
        # Each blob ends in its nonce, and the old roots lead to the nonce of the person's row.
        assert not [blob for blob in blobs if blob[:16] in left or blob[-12:] in left]
        assert not [root for root in roots if root[-12:] in left]
        assert [record.user for record in store.audit.read(person_id=person.id)] == [None, None]
    assert len(store.people) == 90 and store.people.check() == set()


def test_a_removal_during_a_backup_is_scrubbed_when_that_ends(store, state):
    ann = enrol(store, "Ann")
    blob = sql(state, "SELECT sealed FROM templates")[0][0]
    with store.snapshot() as snapshot:
        store.people.remove(ann.id)
        assert store.people.get(ann.id) is None and snapshot.people.get(ann.id).name == "Ann"
    assert blob[-12:] not in on_disk(state)


def test_a_full_disk_changes_nothing_and_the_store_recovers(store):
    ann = enrol(store, "Ann")
    store.database.rows(f"PRAGMA max_page_count = {store.database.value('PRAGMA page_count')}")
    with pytest.raises(StoreUnwritable, match="full"), store.transaction():
        store.people.set_enabled(ann.id, False)
        enrol(store, "Bob", 50_000)
    assert store.people.id_of("Bob") is None and store.people.get(ann.id).enabled
    store.database.rows("PRAGMA max_page_count = 1000000")
    enrol(store, "Bob")
    assert store.audit.verify().records == 2 and store.people.check() == set()


def test_nothing_is_written_after_sqlite_has_given_a_transaction_up(store, state):
    with pytest.raises(StoreUnwritable), store.transaction():
        store.database.rows("ROLLBACK")
        store.record(Event(Kind.DECISION))
    assert sql(state, "SELECT * FROM audit") == []


def test_a_read_only_spell_passes(store):
    store.database.rows("PRAGMA query_only = ON")
    with pytest.raises(StoreUnwritable):
        store.set_lockdown(True)
    assert not store.lockdown
    store.health.probe()


def test_many_threads_at_once(store):
    def work(number):
        person = enrol(store, f"Person {number}")
        store.record(Event(Kind.DECISION, person_id=person.id))
        store.people.all()
        if number % 2:
            store.people.remove(person.id)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(40)))
    assert (len(store.people), store.people.check(), store.audit.verify().records) == (20, set(), 100)


def test_a_kill_loses_nothing_acknowledged_and_leaves_nothing_half_done(state):
    Store.create(state, KEY).close()
    writer = (
        "import sys, uuid, pathlib\n"
        "from tests.storage.helpers import KEY, enrol\n"
        "from retinagate.storage.store import Store\n"
        "store = Store.open(pathlib.Path(sys.argv[1]), KEY)\n"
        "while True:\n"
        "    kept, gone = (enrol(store, uuid.uuid4().hex).id for _ in range(2))\n"
        "    store.people.remove(gone)\n"
        "    print(kept, gone, flush=True)\n"
    )
    for rounds in range(1, 6):
        command = [sys.executable, "-c", writer, state]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=CHECKOUT) as process:
            said = [process.stdout.readline().split() for _ in range(3 * rounds)]
            process.kill()
        with Store.open(state, KEY) as store:
            assert all(store.people.get(kept) and not store.people.get(gone) for kept, gone in said)
            assert {len(entry.templates) for entry in store.people.entries().values()} == {2}
            assert store.people.check() == set() and store.audit.verify().intact


def test_only_enrolment_pictures_are_remembered_for_good(store, monkeypatch):
    monkeypatch.setattr(seen, "REMEMBERED", 2)
    enrolled = store.people.captures(enrol(store, "Ann").id)[0].picture
    store.record(Event(Kind.DECISION), [enrolled, b"1", b"2", b"3"])
    store.maintain(Now(datetime.now(UTC), 0, True), RetentionConfig())
    assert [store.has_seen(each) for each in (enrolled, b"1", b"2", b"3")] == [True, False, True, True]


def test_one_process_holds_the_store(store, state):
    with pytest.raises(StoreBusy):
        Store.open(state, KEY)


def test_neither_store_nor_key_is_ever_overwritten(store, state, tmp_path):
    store.close()
    with pytest.raises(UsageError, match="never overwritten"):
        Store.create(state, KEY)
    key = create_key_file(tmp_path / "key")
    with pytest.raises(UsageError, match="never overwritten"):
        create_key_file(tmp_path / "key")
    assert read_key(tmp_path / "key") == key


def test_key_files_as_people_copy_them(tmp_path):
    path = tmp_path / "key"
    with pytest.raises(WrongKey, match="missing"):
        read_key(path)
    path.write_bytes(f"\ufeff {KEY.hex().upper()}\r\n".encode())
    assert read_key(path) == KEY
    for content in (b"", KEY.hex()[:-2].encode(), b"\xff" * 32):
        path.write_bytes(content)
        with pytest.raises(WrongKey, match="not a key file"):
            read_key(path)


def test_stores_that_do_not_open_say_why(store, state, tmp_path):
    store.close()
    with pytest.raises(UsageError, match="retinagate init"):
        Store.open(tmp_path / "nowhere", KEY)
    with pytest.raises(WrongKey, match="does not open"):
        Store.open(state, bytes(32))
    sql(state, "PRAGMA user_version = 99")
    with pytest.raises(StoreError, match="newer version"):
        Store.open(state, KEY)
    for content in (b"", b"not a database" * 100):
        (state / "store.db").write_bytes(content)
        with pytest.raises(StoreError, match="restore a backup"):
            Store.open(state, KEY)


def test_the_old_key_works_until_the_new_one_has_opened_the_store(store, state):
    abandoned, new = os.urandom(32), os.urandom(32)
    enrol(store, "Ann")
    old_wrapping = sql(state, "SELECT sealed FROM keys")[0][0]
    store.offer_key(abandoned)
    store.offer_key(new)
    store.close()
    Store.open(state, KEY).close()
    with Store.open(state, new) as rotated:
        assert rotated.people.all()[0].name == "Ann" and rotated.audit.verify().intact
        assert [record.event.kind for record in rotated.audit.read(last=1)] == [Kind.KEY_ROTATED]
        assert old_wrapping not in on_disk(state)
    for retired in (KEY, abandoned):
        with pytest.raises(WrongKey):
            Store.open(state, retired)
