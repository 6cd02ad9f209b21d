import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

from retinagate.access.person import Capture, Person

KEY = bytes(range(32))


def capture(size=5000):
    """The store never looks inside a template, so random bytes serve."""
    return Capture(os.urandom(size), os.urandom(size // 5), os.urandom(16))


def enrol(store, name, size=5000, **fields):
    return store.people.add(Person(name, datetime.now(UTC), **fields), [capture(size), capture(size)])


def sql(state_dir, statement, *parameters):
    """As someone with the sqlite3 shell would."""
    with closing(sqlite3.connect(state_dir / "store.db")) as connection, connection:
        return connection.execute(statement, parameters).fetchall()


def put_back(state_dir, table, rows):
    for row in rows:
        sql(state_dir, f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", *row)
