"""Changes to one person's rows behind the running daemon's back."""

import sqlite3
from contextlib import closing, contextmanager

from tests.faults.trail import audit_trail, problems

HARMS = ("corrupted", "edited", "swapped", "older copy")
TABLES = {"people": "id", "templates": "person_id"}  # and the column that names the person


@contextmanager
def database(box):
    with closing(sqlite3.connect(box.state_dir / "store.db", timeout=30)) as connection, connection:
        yield connection


def tamper(box, harm, table, random):
    """`ada` (eye 0) must be enrolled. Enrols a victim, harms the record, checks, and removes it."""
    box.enroll("victim", 1)
    ada, victim = (box.call("users.find", name=name)["id"] for name in ("ada", "victim"))

    def sealed(person):
        with database(box) as store:
            return store.execute(
                f"SELECT sealed FROM {table} WHERE {TABLES[table]} = ?", [person]
            ).fetchone()[0]

    forged = bytearray(sealed(ada if harm == "swapped" else victim))
    if harm == "corrupted":
        forged = random.randbytes(random.randrange(len(forged)))
    elif harm == "edited":
        forged[random.randrange(len(forged))] ^= 1 << random.randrange(8)
    elif harm == "older copy" and table == "people":
        box.call("users.set_enabled", name="victim", enabled=False)
    elif harm == "older copy":
        box.enroll("victim", 1, "--replace")
    with database(box) as store:
        store.execute(f"UPDATE {table} SET sealed = ? WHERE {TABLES[table]} = ?", [bytes(forged), victim])

    assert box.present(1)["outcome"] == "denied"
    assert problems(box, "damaged")
    assert any(record["kind"] == "damage" and record["person_id"] == victim for record in audit_trail(box))
    assert box.present(0)["user"] == "ada"
    box.call("users.remove", name="victim")
    assert not problems(box, "damaged")
