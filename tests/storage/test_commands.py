"""`backup`, `restore` and `key rotate` as an operator runs them."""

import os
import resource
import shutil
import signal
import socket
from datetime import UTC, datetime

import pytest

from retinagate.control.protocol import short_address
from retinagate.storage.backup import write_backup
from retinagate.storage.keys import read_key
from retinagate.storage.store import Store
from tests.storage.helpers import KEY, enrol, sql


@pytest.fixture
def phrase(tmp_path):
    (tmp_path / "phrase").write_bytes("\ufeffcorrect horse\r\n".encode())
    return "--passphrase-file", tmp_path / "phrase"


def test_a_running_door_is_backed_up_and_comes_up_on_a_bare_box(box, make_box, phrase, tmp_path):
    file = tmp_path / "door.backup"
    box.start().enroll("Ada", 0)
    box.enroll("Ben", 1)
    box.run("users", "disable", "Ben")
    assert box.status()["last_backup"] is None
    box.run("backup", file, *phrase)
    assert box.status()["last_backup"] and file.stat().st_mode & 0o077 == 0
    assert "Stop it" in box.run("restore", file, *phrase, "--replace", "--yes", expect=2).stderr

    new = make_box("new-box", init=False)
    declined = new.run("restore", file, *phrase, input="n\n", expect=2).stderr
    assert "front-door, made 20" in declined and "Ada" in declined and "Ben" not in declined
    assert not new.key_file.exists()
    assert new.json("restore", file, *phrase, "--yes")["admits"] == ["Ada"]
    new.start()
    assert [new.present(eye)["reason"] for eye in (0, 1, 2)] == ["match", "disabled", "no_match"]
    new.run("log", "verify")


def test_restore_erases_a_used_store_only_when_told_to(box, make_box, phrase, tmp_path):
    file = tmp_path / "door.backup"
    box.enroll("Ada", 0)
    box.run("backup", file, *phrase)
    make_box("just-initialised").run("restore", file, *phrase, "--yes")
    box.enroll("Ben", 1)
    assert "--replace" in box.run("restore", file, *phrase, "--yes", expect=2).stderr
    box.key_file.unlink()
    assert "cannot be opened" in box.run("restore", file, *phrase, "--yes", expect=2).stderr
    box.run("restore", file, *phrase, "--yes", "--replace")
    assert [person["name"] for person in box.json("users", "list")] == ["Ada"]


def test_backup_takes_no_missing_folder_for_a_file(box, phrase, tmp_path):
    assert "no folder" in box.run("backup", f"{tmp_path}/usb/", *phrase, expect=2).stderr
    assert not (tmp_path / "usb").exists()


def test_backup_overwrites_only_a_backup_and_only_with_a_whole_one(box, phrase, tmp_path):
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    folder = tmp_path / "backups"
    folder.mkdir()
    file = folder / "door.backup"
    assert "not a backup" in box.run("backup", box.key_file, *phrase, "--yes", expect=2).stderr
    box.run("backup", file, *phrase)
    first = file.read_bytes()
    box.run("backup", file, *phrase, expect=2)
    box.enroll("Ada", 0)
    box.enroll("Ben", 1)
    failure = box.run("backup", file, *phrase, "--yes", expect=4, preexec_fn=small_disk).stderr
    assert "cannot write the backup" in failure
    assert list(folder.iterdir()) == [file] and file.read_bytes() == first


def test_a_folder_keeps_this_stores_newest_backups_and_all_others(box, phrase, tmp_path):
    folder = tmp_path / "backups"
    folder.mkdir()
    ours, before_the_set_up = (
        folder / "front-door-29990101T000000Z.backup",
        "front-door-20010101T000000Z.backup",
    )
    with open_store(box) as store, ours.open("wb") as file:
        write_backup(store, file, "correct horse", "front-door")
    with Store.create(tmp_path / "earlier", KEY) as store, (folder / before_the_set_up).open("wb") as file:
        write_backup(store, file, "correct horse", "front-door")
    for name in ("front-door-29980101T000000Z.backup", "front-door-2-20010101T000000Z.backup"):
        shutil.copy(ours, folder / name)
    for name in ("front-door-20020101T000000Z.backup", "notes.txt"):
        (folder / name).touch()
    kept = set(folder.iterdir()) - {folder / "front-door-29980101T000000Z.backup"}
    written = box.json("backup", folder, *phrase, "--keep", 2)["file"]
    assert set(map(str, folder.iterdir())) == {written, *map(str, kept)}


def test_a_corrupt_template_prunes_nothing_and_fails_the_check(box, phrase, tmp_path):
    good = tmp_path / "front-door-20010101T000000Z.backup"
    with open_store(box) as store, good.open("wb") as file:
        enrol(store, "Ada")
        write_backup(store, file, "correct horse", "front-door")
    sql(box.state_dir, "UPDATE templates SET sealed = x'00' WHERE id = 1")
    written = box.json("backup", tmp_path, *phrase, "--keep", 1)["file"]
    box.config.unlink()  # a check needs no box
    assert box.json("backup", good, *phrase, "--check")["people"] == 1
    assert "Damaged records: 1" in box.run("backup", written, *phrase, "--check", expect=4).stderr


def test_a_backup_brings_its_config(box, phrase, tmp_path):
    box.run("backup", file := tmp_path / "door.backup", *phrase)
    config = box.config.read_text()
    shutil.rmtree(box.folder)
    box.run("restore", file, *phrase, "--yes")
    assert box.config.read_text() == config and box.config.stat().st_mode & 0o077 == 0
    box.config.write_text(f"# rewired\n{config}")
    box.run("restore", file, *phrase, "--yes", "--replace")
    assert "rewired" in box.config.read_text()
    assert (box.folder / "retinagate.toml.from-backup").read_text() == config


def test_sigterm_leaves_no_part_of_a_backup(box, phrase, tmp_path):
    folder = tmp_path / "backups"
    folder.mkdir()
    with socket.socket(socket.AF_UNIX) as silent_daemon, short_address(box.socket) as address:
        silent_daemon.bind(address)
        silent_daemon.listen()
        with box.spawn("backup", folder, *phrase) as command, silent_daemon.accept()[0]:
            assert list(folder.iterdir())
            command.terminate()
            assert command.wait() == 143
    assert not list(folder.iterdir())


@pytest.mark.parametrize("running", [False, True])
def test_rotation_ends_the_old_key(box, running):
    box.enroll("Ada", 0)
    old = box.key_file.read_text()
    if running:
        box.start()
    assert box.json("key", "rotate")["complete"]
    assert box.key_file.read_text() != old and box.key_file.stat().st_mode & 0o077 == 0
    box.kill()
    assert box.start().present(0)["reason"] == "match"
    box.stop()
    box.key_file.write_text(old)
    assert "does not open" in box.run("users", "list", expect=2).stderr


def test_with_a_credential_the_old_key_works_until_the_new_one_is_installed(box, tmp_path):
    credentials = tmp_path / "credentials"
    credentials.mkdir()
    systemd = {"CREDENTIALS_DIRECTORY": str(credentials)}
    box.key_file.rename(credentials / "key")
    shutil.copy(credentials / "key", tmp_path / "old")
    box.start(env=systemd)
    assert "--output" in box.run("key", "rotate", expect=2).stderr
    assert not box.json("key", "rotate", "--output", tmp_path / "new")["complete"]
    for key in ("old", "new"):
        box.stop()
        shutil.copy(tmp_path / key, credentials / "key")
        box.start(env=systemd)
    box.stop()
    shutil.copy(tmp_path / "old", credentials / "key")
    assert "does not open" in box.run("users", "list", expect=2, env=os.environ | systemd).stderr


def test_restore_keeps_a_lockdown(box, phrase, tmp_path):
    box.run("backup", file := tmp_path / "door.backup", *phrase)
    box.run("door", "lockdown", "on")
    assert "stays so" in box.run("restore", file, *phrase, "--yes", "--replace").stderr
    assert box.json("status")["lockdown"]


def test_restore_keeps_the_revocations_and_the_trail_of_the_store_that_it_replaces(box, phrase, tmp_path):
    with open_store(box) as store:
        ids = {name: enrol(store, name).id for name in ("Ada", "Ben", "Cleo", "Dan", "Eve", "Fay")}
    box.run("backup", file := tmp_path / "door.backup", *phrase)
    with open_store(box) as store:
        store.people.remove(ids["Ben"])
        for name in ("Cleo", "Dan"):
            store.people.change(ids[name], valid_until=datetime(2001, 1, 1, tzinfo=UTC))
        enrol(store, "Gus")
    for name in ("Ada", "Dan", "Eve"):
        sql(box.state_dir, "UPDATE people SET sealed = x'00' WHERE id = ?", ids[name])
    assert box.json("users", "disable", "Ada")["damaged"]
    with open_store(box) as store:
        trail = [(each.sequence, each.time, each.event) for each in store.audit.read()]

    restored = box.json("restore", file, *phrase, "--yes", "--replace")
    assert restored["admits"] == ["Eve", "Fay"] and restored["people"] == 5
    with open_store(box) as store:
        enabled = {each.name: each.enabled for each in store.people.all()}
        assert enabled == {"Ada": False, "Cleo": True, "Dan": False, "Eve": True, "Fay": True}
        assert store.people.get(ids["Cleo"]).valid_until.year == 2001 and not store.people.check()
        assert [(each.sequence, each.time, each.event) for each in store.audit.read()][: len(trail)] == trail
        assert store.audit.verify().intact


@pytest.mark.parametrize("row", ["holds", "holds again"])
def test_one_damaged_row_brings_no_removed_person_back(box, phrase, tmp_path, row):
    with open_store(box) as store:
        ben = enrol(store, "Ben")
        enrol(store, "Ada")
    box.run("backup", file := tmp_path / "door.backup", *phrase)
    with open_store(box) as store:
        store.people.remove(ben.id)
    assert sql(box.state_dir, "UPDATE documents SET sealed = x'00' WHERE name = ? RETURNING name", row)
    assert box.json("restore", file, *phrase, "--yes", "--replace")["admits"] == ["Ada"]


@pytest.mark.parametrize("rows", ["people", "templates", "documents WHERE name LIKE 'people %'"])
def test_a_damaged_backup_replaces_no_good_record(box, phrase, tmp_path, rows):
    with open_store(box) as store:
        ids = {name: enrol(store, name).id for name in ("Ada", "Ben", "Cleo", "Dan")}
    shutil.copytree(box.state_dir, tmp_path / "good")
    sql(box.state_dir, f"DELETE FROM {rows}" if "WHERE" in rows else f"UPDATE {rows} SET sealed = x'00'")
    box.run("backup", file := tmp_path / "door.backup", *phrase)
    shutil.copytree(tmp_path / "good", box.state_dir, dirs_exist_ok=True)
    with open_store(box) as store:
        store.people.disable(ids["Ben"])
        store.people.remove(ids["Cleo"])
        store.people.change(ids["Dan"], account="dan")

    assert "Damaged records: 4" in box.run("restore", file, *phrase, "--yes", "--replace").stderr
    with open_store(box) as store:
        enabled = {each.name: each.enabled for each in store.people.all()}
        assert enabled == {"Ada": True, "Ben": False, "Dan": True}
        assert store.people.get(ids["Dan"]).account == "dan" and not store.people.check()


def test_a_store_that_was_set_up_anew_promises_no_revocations(box, make_box, phrase, tmp_path):
    with open_store(box) as store:
        enrol(store, "Ada")
    box.run("backup", file := tmp_path / "door.backup", *phrase)
    with open_store(anew := make_box("anew")) as store:
        enrol(store, "Ben")
    warning = anew.run("restore", file, *phrase, "--replace", input="n\n", expect=2).stderr
    assert "another store" in warning and "is admitted again" in warning and "stays out" not in warning
    assert "stays out" in box.run("restore", file, *phrase, "--replace", input="n\n", expect=2).stderr


def open_store(box):
    return Store.open(box.state_dir, read_key(box.key_file))
