"""Only templates are kept, so they cannot be made again: what the first release wrote must always open."""

import shutil
from pathlib import Path

import pytest

from retinagate.site.administration import read_invitation
from retinagate.site.wire.record import open_record, record_as_signed
from retinagate.site.wire.roster import Roster
from tests.support import eyes


@pytest.fixture(params=["format-1", "format-1-holds", "format-1-config", "format-2"])
def folder(request):
    return Path(__file__).parents[1] / "fixtures" / request.param


def copy_store(box, folder):
    box.state_dir.joinpath("store.db").write_bytes((folder / "store.db").read_bytes())
    shutil.copyfile(folder / "key", box.key_file)


def restore_backup(box, folder):
    box.run("restore", folder / "backup", "--passphrase-file", folder / "passphrase", "--yes")


@pytest.mark.parametrize("bring_up", [copy_store, restore_backup])
def test_its_people_are_recognised(box, folder, bring_up):
    bring_up(box, folder)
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


def test_its_invitation_opens_its_site_messages(folder):
    with (folder / "invitation").open("rb") as file:
        door = read_invitation(file, "format one", "front-door")
    roster = Roster.read(door.identity, (folder / "site-list").read_bytes())
    site_key = roster.site_key("front-door", bytes.fromhex(door.door_key))
    record, captures = open_record((folder / "site-record").read_bytes(), door.identity, lambda _: site_key)
    person = record.person
    assert (person.name, roster.people(site_key)[person.id]) == ("Sample", (record.version, True))
    history = roster.open(site_key).history
    assert {each for each, (_, enabled) in history.people.items() if not enabled} == history.holds.live.keys()
    assert door.identity.verify(
        "record" if person.format == 1 else "record 2", record_as_signed(record, captures)
    )  # as a door hands it back
