import base64
import csv
import io
import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime

import pytest

from retinagate.access.audit import Event, Kind
from retinagate.access.person import Capture, Person
from retinagate.control.calls.log import PAGE
from retinagate.recognition.template import Template
from retinagate.storage.keys import read_key
from retinagate.storage.store import Store

IMAGING = {"cv2", "numpy", "PIL", "SimpleITK", "onnxruntime", "faiss", "scipy", "skimage", "sklearn"}


def log(box, *options):
    return [json.loads(line) for line in box.run("log", "--json", *options).stdout.splitlines()]


def test_an_odd_name_stays_text_everywhere(door, subscriber):
    name = "=1+1 a/b #+ \"q\" 'r', [bold]x[/] 李 مريم"
    door.enroll(name, 0)
    door.drop(0)
    assert subscriber.wait_for("decision")[0]["user"] == name
    for command in (("users", "list"), ("users", "show", name), ("log",)):
        assert name in door.run(*command).stdout
    rows = list(csv.DictReader(io.StringIO(door.run("log", "--csv", "--user", name).stdout)))
    assert [row["user"] for row in rows] == ["'" + name] * 2

    for command in (("users", "rename", name), ("users", "show")):
        assert "\x1b" not in door.run(*command, "a\x1b[2Jb", expect=2).stderr
    assert "at most 200" in door.run("users", "rename", name, "x" * 201, expect=2).stderr


def test_remove_asks_first(box):
    box.enroll("Ada", 0)
    assert "--yes" in box.run("users", "remove", "Ada", expect=2).stderr
    box.run("users", "remove", "Ada", input="n\n", expect=2)
    assert len(box.json("users", "list")) == 1
    box.run("users", "remove", "ada", input="y\n")
    assert box.json("users", "list") == []
    assert "Ada" not in box.run("log").stdout


def test_a_bad_limit_changes_nothing(box):
    box.enroll("Ada", 0, "--until", "2040-01-31")
    before = box.json("users", "show", "Ada")
    for options, cause in (
        (("--schedule", "mon 8-12", "--until", "31/01/2041"), "31/01/2041"),
        (("--from", "2050-01-01"), "end before it begins"),
        (("--schedule", "someday"), "someday"),
        (("--schedule", ""), "empty"),
        (("--doors", "a/b"), "a/b"),
        ((), "at least one"),
    ):
        assert cause in box.run("users", "set", "Ada", *options, expect=2).stderr
    assert box.json("users", "show", "Ada") == before


def test_export_gives_a_person_their_data_and_nobody_elses(box):
    box.start().enroll("Ada", 0)
    box.enroll("Bea", 1)
    assert [box.answer(0), box.answer(1)] == ["match", "match"]
    file = box.folder / "ada.json"
    box.run("users", "export", "Ada", file)
    assert file.stat().st_mode & 0o077 == 0
    assert "Bea" not in json.dumps(json.loads(file.read_text())["audit"])
    box.run("users", "export", "Bea", file, expect=2)

    held = box.json("users", "export", "Ada")
    assert [record["kind"] for record in held["audit"]] == ["enrolled", "decision", "exported", "exported"]
    assert len([Template.from_bytes(base64.b64decode(each)) for each in held["templates"]]) == 2


def test_the_log_filters_and_notices_an_edit(box):
    box.start().enroll("Ada", 0)
    first, second, third = (box.present(eye)["id"] for eye in (0, 1, 0))
    middle = log(box, "--outcome", "denied")[0]["time"]

    def ids(*options):
        return [record["id"] for record in log(box, "--kind", "decision", *options)]

    assert ids("--outcome", "Granted") == ids("--user", "ada") == [first, third]
    assert ids("--since", middle) == ids("--last", "2") == [second, third]
    assert ids("--until", middle) == [first]
    assert box.run("log", "--csv", "--since", "yesterday", expect=2).stdout == ""

    box.run("log", "verify")
    box.stop()
    with closing(sqlite3.connect(box.state_dir / "store.db")) as database, database:
        database.execute("UPDATE audit SET outcome = 'granted' WHERE outcome = 'denied'")
    assert "broken" in box.run("log", "verify", expect=4).stdout


def test_lists_are_whole_at_full_size(box):
    people, records = 2000, 2 * PAGE + 7
    with Store.open(box.state_dir, read_key(box.key_file)) as store, store.transaction():
        for number in range(people):
            store.people.add(Person(f"Person {number}", datetime.now(UTC)), [Capture(b"t", b"c", b"p")])
        for _ in range(records - people):
            store.record(Event(Kind.CLAIM))
    assert len(box.run("users", "list").stdout.splitlines()) == 1 + people
    assert [record["sequence"] for record in log(box)] == list(range(1, records + 1))
    assert len(log(box, "--last", str(PAGE + 1))) == PAGE + 1


@pytest.mark.parametrize("running", [False, True])
def test_light_commands_load_no_imaging_library(box, running):
    box.enroll("Ada", 0)
    if running:
        box.start()
    for command in (["--help"], ["status"], ["users", "list"]):
        program = [sys.executable, "-X", "importtime", "-m", "retinagate.cli.main", "--config", box.config]
        imports = subprocess.run([*program, *command], capture_output=True, text=True, check=True).stderr
        loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
        assert "typer" in loaded
        assert not loaded & IMAGING
