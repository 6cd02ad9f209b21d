"""Enrolling an eye, and reporting whose an eye is. Nothing here opens the door."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from retinagate.access import policy
from retinagate.access.audit import Event, Kind
from retinagate.access.decision import Reason
from retinagate.access.enrolment import Mode, check_not_enrolled, check_one_eye, check_request
from retinagate.access.person import Person, clean_name
from retinagate.daemon import enrolling
from retinagate.daemon.calls.terminal import verify_live
from retinagate.daemon.calls.users import describe, is_callers_account, parse_limits, warn_of_unknown_doors
from retinagate.daemon.matcher import id_of, same_eye
from retinagate.daemon.protocol import Caller, Refused, call
from retinagate.daemon.service import Service
from retinagate.daemon.sitting import Seconds, sitting
from retinagate.errors import UsageError
from retinagate.recognition.extraction import extract
from retinagate.recognition.template import Template
from retinagate.storage.errors import DamagedRecord


@call()
def enroll(
    service: Service,
    caller: Caller,
    name: str,
    consent: bool = False,
    labels: tuple[str, ...] = (),
    mode: Mode = Mode.NEW,
    captures: int = 3,
    timeout: Seconds = 60,
    limits: dict[str, str] | None = None,
) -> dict[str, Any]:
    """From the attached files, each named by a label, or from the camera when there are none."""
    name, fields, people = clean_name(name), parse_limits(limits or {}), service.store.people
    people.require_writer()

    def checked_request() -> Person | None:
        existing = people.get(person_id) if (person_id := people.id_of(name)) else None
        check_request(name, existing, mode, consent=consent, captures=len(labels) or captures)
        return existing

    def owner_of(template: Template) -> Person | None:
        return people.get(person_id) if (person_id := matcher.owner_of(template)) else None

    newcomer = Person(name, service.now().wall, caller.actor)
    existing = checked_request()
    limited = replace(existing or newcomer, **fields)  # refuses bad dates before anyone sits down
    warn_of_unknown_doors(service, caller, limited)
    matcher, tested = service.matcher, list[bytes]()
    if labels:
        shots = enrolling.from_files(caller, labels)
        check_one_eye(shots, same_eye)
    else:
        with sitting(service, caller, timeout) as turn:
            shots = enrolling.from_camera(
                turn, caller, captures, lambda new: check_not_enrolled(new, existing, owner_of)
            )
            check_one_eye(shots, same_eye)
            tested = enrolling.test_capture(turn, caller, shots)
    kept = [shot.capture for shot in shots]

    with service.enrolling:
        existing = checked_request()
        check_not_enrolled(shots, existing, owner_of)
        caller.require_present()
        with service.store.transaction():
            replaced = people.template_count(existing.id) if existing and mode is Mode.REPLACE else 0
            if existing is None:
                person = people.add(replace(newcomer, **fields), kept, caller.actor)
            else:
                person = people.add_captures(existing.id, kept, caller.actor, replace=mode is Mode.REPLACE)
                person = people.change(person.id, caller.actor, **fields) if fields else person
            if tested:
                test = Event(Kind.VERIFY, None, Reason.MATCH, person.id, caller.actor, "test capture")
                service.store.record(test, tested)
    return describe(service, person) | {"captures": len(kept), "replaced": replaced, "tested": bool(tested)}


@call(anyone=True)
def verify(
    service: Service, caller: Caller, name: str, labels: tuple[str, ...] = (), timeout: Seconds = 20
) -> dict[str, Any]:
    if caller.trusted:
        person_id = service.store.people.require(name)
        service.store.people.get(person_id)  # a damaged record is a fault, not a mismatch
        return _report(service, caller, Kind.VERIFY, person_id, labels, timeout)
    person = None
    with suppress(DamagedRecord):
        person = service.store.people.get(found) if (found := service.store.people.id_of(name)) else None
    if labels or person is None or not is_callers_account(caller, person.account):
        raise Refused("You may only verify the person who is linked to your account, at the camera.")
    decision = verify_live(service, caller, person.id, Kind.VERIFY, timeout)
    match = decision.reason is Reason.MATCH
    return {"match": match, "user": decision.user, "refusal": None if match else decision.reason}


@call()
def identify(
    service: Service, caller: Caller, labels: tuple[str, ...] = (), timeout: Seconds = 20
) -> dict[str, Any]:
    return _report(service, caller, Kind.IDENTIFY, None, labels, timeout)


def _report(
    service: Service, caller: Caller, kind: Kind, claimed: str | None, labels: tuple[str, ...], timeout: float
) -> dict[str, Any]:
    """For an operator: whose eye it is, and apart from that whether the door would refuse them."""
    matcher = service.matcher

    def examine(template: Template, frames: int) -> str | None:
        return id_of(
            matcher.verify(claimed, template, frames) if claimed else matcher.identify(template, frames)
        )

    if len(labels) > 1:
        raise UsageError("Give one image.")
    if labels:
        label, image = next(enrolling.sent_images(caller, labels))
        with enrolling.naming(label):
            found = examine(extract(image), 1)
    else:
        with sitting(service, caller, timeout) as turn:
            found = turn.attempt(examine, seen=lambda picture: False).person_id

    person = service.store.people.get(found) if found else None
    reason = Reason.MATCH if person else Reason.NO_MATCH
    service.audit(Event(kind, reason=reason, person_id=found or claimed, actor=caller.actor))
    if person is None:
        return {"match": False, "user": None, "refusal": None}
    at_the_door = policy.decide(
        reason, person, service.now(), door=service.config.device_id, lockdown=service.store.lockdown
    ).reason
    if at_the_door is reason and service.gate.out_of_service:
        at_the_door = Reason.OUT_OF_SERVICE
    return {"match": True, "user": person.name, "refusal": None if at_the_door is reason else at_the_door}
