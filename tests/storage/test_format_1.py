"""Only templates are kept, so they cannot be made again: what the first release wrote must always open."""

import shutil

import pytest

from retinagate.site.administration import read_invitation
from retinagate.site.wire.record import open_record, record_as_signed
from retinagate.site.wire.roster import Roster
from tests.fixtures.make_format_1 import FOLDER
from tests.support import eyes


def copy_store(box):
    box.state_dir.joinpath("store.db").write_bytes((FOLDER / "store.db").read_bytes())
    shutil.copyfile(FOLDER / "key", box.key_file)


def restore_backup(box):
    box.run("restore", FOLDER / "backup", "--passphrase-file", FOLDER / "passphrase", "--yes")


@pytest.mark.parametrize("bring_up", [copy_store, restore_backup])
def test_its_people_are_recognised(box, bring_up):
    bring_up(box)
    box.run("log", "verify")
    mirror = box.json("users", "show", "Mirror")
    assert (mirror["schedule"], mirror["doors"], mirror["account"]) == (
        "mon-fri 8-18",
        ["front-door"],
        "mirror",
    )
    assert mirror["valid_until"] == "2120-01-01T00:00:00.000Z"
    box.start()
    decisions = [box.present(eyes.capture(eye, seed=1)) for eye in (0, 1, 2)]  # not the enrolment's seeds
    assert [(each["reason"], each.get("user")) for each in decisions] == [
        ("match", "Sample"),
        ("disabled", "Mirror"),
        ("no_match", None),
    ]


def test_its_invitation_opens_its_site_messages():
    with (FOLDER / "invitation").open("rb") as file:
        door = read_invitation(file, "format one", "front-door")
    roster = Roster.read(door.identity, (FOLDER / "site-list").read_bytes())
    site_key = roster.site_key("front-door", bytes.fromhex(door.door_key))
    record, captures = open_record((FOLDER / "site-record").read_bytes(), door.identity, lambda _: site_key)
    person = record.person
    assert (person.name, roster.people(site_key)[person.id]) == ("Sample", (record.version, True))
    assert door.identity.verify("record", record_as_signed(record, captures))  # as a door hands it back
