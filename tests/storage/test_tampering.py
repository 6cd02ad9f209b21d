import pytest

from retinagate.access.audit import Kind
from retinagate.storage.errors import DamagedRecord, DamagedStore
from retinagate.storage.store import Store
from tests.storage.helpers import KEY, capture, enrol, put_back, sql

ANN, BOB = "aa" * 16, "bb" * 16
OWNER = {"people": "id", "templates": "person_id", "codes": "person_id"}


def rows_of(state, table, person_id):
    return sql(state, f"SELECT * FROM {table} WHERE {OWNER[table]} = ?", person_id)


def flip_a_bit(store, state, table):
    *place, sealed = rows_of(state, table, ANN)[0]
    put_back(state, table, [(*place, bytes([sealed[0] ^ 1]) + sealed[1:])])


def empty(store, state, table):
    sql(state, f"UPDATE {table} SET sealed = x'' WHERE {OWNER[table]} = ?", ANN)


def delete(store, state, table):
    sql(state, f"DELETE FROM {table} WHERE {OWNER[table]} = ?", ANN)


def swap_in_anothers(store, state, table):
    put_back(state, table, [(*rows_of(state, table, ANN)[0][:-1], rows_of(state, table, BOB)[0][-1])])


def put_back_an_older_copy(store, state, table):
    older = rows_of(state, table, ANN)[0][-1]
    store.people.add_captures(ANN, [capture()], replace=True)
    put_back(state, table, [(*rows_of(state, table, ANN)[0][:-1], older)])


@pytest.fixture(autouse=True)
def two_people(store):
    enrol(store, "Ann", id=ANN)
    enrol(store, "Bob", id=BOB)


def assert_only_ann_is_damaged(store):
    for _ in range(2):
        with pytest.raises(DamagedRecord):
            store.people.get(ANN)
    assert store.people.get(BOB).name == "Bob"
    assert store.people.check() == {ANN}
    assert [owner for owner, *_ in store.people.index_codes()].count(BOB) == 2
    assert store.audit.verify().intact


@pytest.mark.parametrize("table", OWNER)
@pytest.mark.parametrize("tamper", [flip_a_bit, empty, delete, swap_in_anothers, put_back_an_older_copy])
def test_a_touched_record_shuts_out_its_person_alone(store, state, tamper, table):
    tamper(store, state, table)
    assert_only_ann_is_damaged(store)
    assert [record.user for record in store.audit.read(kind=Kind.DAMAGE)] == ["Ann"]
    store.close()
    with Store.open(state, KEY) as again:
        assert_only_ann_is_damaged(again)
        again.people.remove(again.people.require("Ann"))
        enrol(again, "Ann")
        assert again.people.check() == set()


def test_a_template_moved_to_another_person_admits_nobody_as_them(store, state):
    sql(state, "UPDATE templates SET person_id = ? WHERE id = 1", BOB)
    assert store.people.template(BOB, 1) is None
    assert_only_ann_is_damaged(store)


@pytest.mark.parametrize(
    "revoke", [lambda people: people.set_enabled(ANN, False), lambda people: people.remove(ANN)]
)
@pytest.mark.parametrize("tables", [list(OWNER), [*OWNER, "documents"]])
def test_older_rows_do_not_undo_a_revocation(store, state, revoke, tables):
    older = {table: sql(state, f"SELECT * FROM {table}") for table in tables}
    revoke(store.people)
    store.close()
    for table, rows in older.items():
        put_back(state, table, rows)
    with Store.open(state, KEY) as again:
        assert_only_ann_is_damaged(again)
        assert [person.name for person in again.people.all()] == ["Bob"]
        again.people.remove(again.people.require(ANN))
        assert again.people.check() == set()


@pytest.mark.parametrize("copy", [0, 1])
def test_one_root_may_be_lost_or_old(store, state, copy):
    older = sql(state, "SELECT * FROM root")[copy]
    store.set_lockdown(True)
    store.close()
    for row in (older, (older[0], b"rubbish")):
        put_back(state, "root", [row])
        with Store.open(state, KEY) as again:
            assert again.lockdown


def test_older_roots_do_not_lift_a_lockdown(store, state):
    older = sql(state, "SELECT * FROM root")
    store.set_lockdown(True)
    store.close()
    put_back(state, "root", older)
    with pytest.raises(DamagedStore, match="older copy"):
        Store.open(state, KEY)


def test_damage_that_cannot_be_audited_is_still_logged_once(store, state, caplog):
    empty(store, state, "people")
    with store.snapshot() as read_only:
        assert read_only.people.check() == read_only.people.check() == {ANN}
    assert caplog.text.count(ANN) == 1
