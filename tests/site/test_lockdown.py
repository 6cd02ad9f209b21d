"""A site's lockdown keeps the site's one rule, and the station knows who has confirmed what."""

import threading
from datetime import date
from types import SimpleNamespace

import pytest

from retinagate.access.rules import Holiday
from retinagate.site import administration, member
from retinagate.site.state import DOOR_HOLDS, require_station
from retinagate.site.station.lockdown import set_site_lockdown
from retinagate.site.wire.report import DoorReport
from retinagate.storage import rulebook
from tests.storage.helpers import enrol
from tests.support.waiting import wait_until


def unconfirmed(station):
    return station.peer.progress.unconfirmed(require_station(station.store))


def test_it_survives_a_station_that_is_put_back_or_restored(station, front, quick_adoption):
    backup, image = station.backup(), station.image()
    set_site_lockdown(station.start().store, True)
    front.wait_to_admit()
    for forget in (lambda: station.put_back(image), lambda: station.restore(backup)):
        assert not forget().store.site_lockdown
        station.start().wait_for_state("current")
        wait_until(lambda: station.store.site_lockdown)
        assert front.admits() == station.admits() == set()
    set_site_lockdown(station.store, False)
    front.wait_to_admit("Ann", "Bob")


def test_it_survives_a_restore_over_either_store(station, front):
    backups = station.backup(), front.backup()
    set_site_lockdown(station.store, True)
    front.wait_to_admit()
    for box, backup in zip((station, front), backups, strict=True):
        assert box.restore(backup, bare=False).store.site_lockdown
    administration.leave(front.store)
    assert not front.store.site_lockdown


@pytest.mark.parametrize("broker_runs", [True, False])
def test_a_starting_door_reads_the_list_if_it_can(station, front, mosquitto, monkeypatch, broker_runs):
    front.stop()
    set_site_lockdown(station.store, True)
    station.stop()
    if not broker_runs:
        mosquitto.stop()
        monkeypatch.setattr(member, "FIRST_LIST", 0.3)
    site, stopping = member.SiteMember(front.store, SimpleNamespace(**vars(front))), threading.Event()
    (thread := threading.Thread(target=site.run, args=[stopping])).start()
    site.await_list(stopping)
    admitted = front.admits()
    stopping.set()
    thread.join()
    assert admitted == (set() if broker_runs else {"Ann", "Bob"})


def test_a_door_that_is_away_lacks_a_revocation_but_not_for_an_enrolment(station, front):
    station.wait_for_doors()
    front.stop()
    enrol(station.store, "Cleo")
    assert not unconfirmed(station)
    station.set_enabled(station.people.require("Ann"), False)
    wait_until(lambda: station.peer.sync_status()["lack_revocation"] == ["front"])
    front.start()
    wait_until(lambda: not unconfirmed(station))


def test_a_door_of_the_first_release_confirms_no_lockdown(station, front):
    set_site_lockdown(station.store, True)
    wait_until(lambda: not unconfirmed(station))
    front.stop()
    station.stop()
    invitation = require_station(station.store).doors["front"]
    position = station.peer.progress.report_of(invitation).position
    station.peer.progress.note(invitation, DoorReport(position, 0))
    assert unconfirmed(station) == {"front": "too_old"}


def test_a_new_holiday_must_be_confirmed_too(station, front):
    station.wait_for_doors()
    front.stop()
    rulebook.add_holiday(station.store, Holiday(date(2030, 1, 1), date(2030, 1, 1)), None)
    assert list(unconfirmed(station)) == ["front"]


def test_a_confirmation_counts_although_someone_was_enrolled_since(station, front):
    station.wait_for_doors()
    progress, invitation = station.peer.progress, require_station(station.store).doors["front"]
    before = progress.report_of(invitation)
    station.set_enabled(station.people.require("Ann"), False)
    wait_until(lambda: not unconfirmed(station))
    front.stop()
    station.stop()
    confirming = progress.report_of(invitation)
    enrol(station.store, "Cleo")
    progress.note(invitation, before)
    assert list(unconfirmed(station)) == ["front"]
    progress.note(invitation, confirming)
    assert not unconfirmed(station)


def test_the_box_that_replaces_a_dead_door_gets_its_disablings_and_the_lockdown(station, front, make):
    front.set_enabled(front.people.require("Ann"), False)
    wait_until(lambda: DOOR_HOLDS.read(station.store).get("front", {}).get("live"))
    front.stop()
    set_site_lockdown(station.store, True)
    administration.expel(station.store, "front")
    new = make("spare")
    new.device_id = "front"
    new.join(station).start()
    wait_until(lambda: new.store.site_lockdown and new.admits(lockdown=False) == {"Bob"})
    wait_until(lambda: not unconfirmed(station))
    assert not station.peer.sync_status()["history_flaws"]
