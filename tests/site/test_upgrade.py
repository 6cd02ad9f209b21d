"""A site is upgraded box by box, and keeps the backups and disk images of the first release."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from retinagate.site import administration
from retinagate.site.follower.lists import HeldLists
from retinagate.site.state import load_role
from retinagate.site.station.merging import adopt, contents_of
from retinagate.site.station.restoring import after_restore
from retinagate.site.wire.history import History, join
from retinagate.site.wire.position import covers, knows
from retinagate.site.wire.roster import Roster
from retinagate.storage.backup import Backup
from retinagate.storage.holds import Holds, new_id
from retinagate.storage.keys import read_key
from retinagate.storage.sealing import unpack
from retinagate.storage.store import Store
from tests.storage.helpers import KEY

RELEASE = Path(__file__).parents[1] / "fixtures/format-1"


@pytest.fixture
def store(tmp_path):
    """The station of the first release, where Sample is enabled and Mirror disabled."""
    (tmp_path / "store.db").write_bytes((RELEASE / "store.db").read_bytes())
    with Store.open(tmp_path, read_key(RELEASE / "key")) as store:
        yield store


def old_list(store):
    return Roster.read(load_role(store).identity, (RELEASE / "site-list").read_bytes())


def issue(store):
    role = load_role(store)
    return Roster.issue(role.authority, contents_of(store, role))


def test_an_old_door_follows_a_new_list(store):
    sample, role = store.people.require("Sample"), load_role(store)
    store.people.disable(sample)
    new = issue(store)
    head, _ = unpack(role.identity.verify("list", new.signed))  # just as the first release reads it
    position, key_number, doors, _ = json.loads(head)
    assert covers(position, old_list(store).position) and tuple(position) != old_list(store).position
    assert doors == role.doors and not new.people(role.authority.site_key(key_number))[sample][1]
    invitation = administration.invite(store, "station", "back").invitation
    administration.expel(store, "back")
    assert knows(issue(store).position, invitation)  # which is how it learns of its expulsion


def test_a_new_list_takes_an_old_ones_place_and_never_the_reverse(store, tmp_path):
    sample, mirror = map(store.people.require, ["Sample", "Mirror"])
    store.people.disable(sample)
    store.people.set_enabled(mirror, True)
    with Store.create(tmp_path / "door", bytes(32)) as door:
        lists = HeldLists(door, administration.invite(store, "station", "front-door"))
        for roster, enabled in [(old_list(store), sample), (issue(store), mirror), (old_list(store), mirror)]:
            lists.take(lists.open(roster))
            assert [each for each, standing in lists.people.items() if standing[1]] == [enabled]
    adopt(store, old_list(store))
    assert [each.name for each in store.people.all() if each.enabled] == ["Mirror"]


def test_an_old_backup_undoes_no_new_limit(store, tmp_path):
    sample = store.people.change(store.people.require("Sample"), doors=frozenset({"vault"}))
    store.people.remove(store.people.require("Mirror"))
    with (RELEASE / "backup").open("rb") as file:
        Backup(file, "format one").restore(tmp_path, KEY, partial(after_restore, old=store), store)
    with Store.open(tmp_path, KEY) as restored:
        assert restored.people.all() == [sample] and restored.audit.verify().intact


def test_what_the_first_release_changed_after_a_backup_is_no_conflict():
    changed = new_id()
    backup = History({"a": (1, True), "b": (2, True), "c": (changed, True)}, Holds(), (3,), {"c": 3})
    later = History({"a": (5, True), "d": (6, True)}, Holds(), (8,))
    people, _, doubts = join(backup, later)
    assert (people, doubts) == ({"a": (5, True), "d": (6, True)}, set())
    as_listed = replace(backup, known_since={})
    assert join(later, as_listed)[0] == {"a": (5, True), "d": (6, True), "c": (changed, False)}
