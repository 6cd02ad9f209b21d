import random

import pytest

from tests.faults.records import HARMS, TABLES, database, tamper
from tests.faults.trail import problems


@pytest.mark.parametrize("table", TABLES)
def test_a_harmed_record_denies_that_person_alone_and_is_reported(box, table):
    box.start().enroll("ada", 0)
    for harm in HARMS:
        tamper(box, harm, table, random.Random(0))


def test_an_older_copy_put_back_while_the_daemon_is_down_undoes_no_revocation(box):
    box.start()
    for name, eye in (("ada", 0), ("bob", 1)):
        box.enroll(name, eye)
    with database(box) as store:
        before = store.execute("SELECT sealed, id FROM people").fetchall()
    box.call("users.set_enabled", name="bob", enabled=False)
    box.stop()
    with database(box) as store:
        store.executemany("UPDATE people SET sealed = ? WHERE id = ?", before)
    box.start()
    assert box.present(1)["outcome"] == "denied"
    assert problems(box, "damaged")
    assert box.present(0)["outcome"] == "granted"
