"""What commands say when someone is, or is about to be, kept out."""

import os
import subprocess
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from retinagate.access.person import Person
from retinagate.access.schedule import Schedule
from retinagate.config.loading import load_config
from retinagate.control.calls.health import UNTRUSTED_CLOCK, current_status
from retinagate.control.enrolling import Shot
from retinagate.daemon.wiring import build_service, open_store
from retinagate.errors import RetinagateError
from retinagate.recognition.extraction import extract
from retinagate.site.state import DoorRole, save_role
from tests.storage.helpers import enrol, sql
from tests.support import eyes
from tests.support.box import RETINAGATE

DOOR = DoorRole("station", "front-door", 1, "00" * 32, "00" * 32, "00" * 32)


@contextmanager
def opened(box):
    with open_store(config := load_config(box.config)) as store:
        yield build_service(config, store)


def test_limits_are_shown_as_typed_and_an_unknown_door_is_named(box):
    with opened(box) as service:
        enrol(service.store, "Ada")
    done = box.run("users", "set", "Ada", "--doors", "frnot-door", "--until", "2030-01-01")
    assert "Unknown doors: frnot-door" in done.stderr and "no door admits Ada" in done.stderr
    for text in (done.stdout, box.run("users", "list").stdout):
        assert "frnot-door" in text and "2030-01-01" in text and "2030-01-02" not in text
    assert not box.run("users", "set", "Ada", "--doors", "front-door").stderr


def test_a_door_sends_the_operator_to_the_station_and_fails_doctor_once_expelled(box):
    with opened(box) as service:
        enrol(service.store, "Ada", enabled=False)
        save_role(service.store, replace(DOOR, expelled=True))
    assert "at the station" in box.run("users", "show", "Ada").stdout
    checks = box.json("doctor", expect=4)["checks"]
    assert [each["check"] for each in checks if each["result"] == "failed"] == ["site"]


def test_an_untrusted_clock_is_a_problem_while_someone_has_time_limits(box):
    with opened(box) as service:
        now = replace(service.now(), trusted=False)
        service = replace(service, now=lambda: now)
        ada = enrol(service.store, "Ada", schedule=Schedule.parse("mon"))
        assert UNTRUSTED_CLOCK in current_status(service)["problems"]
        for schedule in (None, Schedule.parse("tue")):
            service.store.people.change(ada.id, schedule=schedule)
            assert (UNTRUSTED_CLOCK in current_status(service)["problems"]) == bool(schedule)


def test_doctor_names_whoever_has_more_than_two_eyes(box):
    def shot(eye):
        return Shot("", extract(eyes.capture(eye)), os.urandom(16)).capture(datetime.now(UTC))

    with opened(box) as service:
        people = service.store.people
        for name, (first, *added) in {"Ada": (0, 1, 2), "Bea": (3, 4, 3)}.items():
            person = people.add(Person(name, service.now().wall), [shot(first)])
            for eye in added:
                people.add_captures(person.id, [shot(eye)])
        enrol(service.store, "Cleo", schedule=Schedule.read("9-5"))
    (store,) = [each for each in box.json("doctor")["checks"] if each["check"] == "store"]
    assert store["result"] == "warning" and "enrolled as: Ada." in store["detail"]
    assert "Cleo" in store["detail"]  # one concern hides no other


def test_disabling_a_damaged_record_says_that_it_worked(box):
    with opened(box) as service:
        enrol(service.store, "Ada")
    sql(box.state_dir, "UPDATE people SET sealed = x'00'")
    assert "Ada is disabled, and" in box.run("users", "disable", "Ada").stdout


def test_a_new_schedule_is_echoed_and_doctor_names_an_ambiguous_one(box):
    with opened(box) as service:
        enrol(service.store, "Ada", schedule=Schedule.read("mon-fri; 8-18"))
        enrol(service.store, "Bea")
    assert (
        "Mon-Fri 08:00-18:00; Sat-Sun no"
        in box.run("users", "set", "Bea", "--schedule", "weekdays 8-18").stdout
    )
    (store,) = [each for each in box.json("doctor")["checks"] if each["check"] == "store"]
    assert store["result"] == "warning" and "Ada: Mon-Fri 00:00-24:00" in store["detail"]
    assert "Bea" not in store["detail"]


def test_having_no_backup_is_a_problem_once_someone_is_enrolled(box):
    with opened(box) as service:
        assert "no backup yet" not in str(current_status(service)["problems"])
        enrol(service.store, "Ada")
        assert "no backup yet" in str(current_status(service)["problems"])
        service.store.note_backup()
        assert "no backup yet" not in str(current_status(service)["problems"])


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_closed_pipe_does_not_read_as_no_match(unbuffered):
    reading, writing = os.pipe()
    os.close(reading)
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    done = subprocess.run([*RETINAGATE, "--version"], stdout=writing, stderr=subprocess.PIPE, env=environment)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_bad_argument_is_refused_in_plain_words(box):
    with pytest.raises(RetinagateError, match="colour: is not a known field"):
        box.start().call("users.show", name="Ada", colour=1)
