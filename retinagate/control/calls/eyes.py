"""Enrolling an eye, and reporting whose an eye is. Nothing here opens the door."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from retinagate.access import policy
from retinagate.access.audit import Event, Kind
from retinagate.access.decision import Reason
from retinagate.access.enrolment import (
    MAX_EYES,
    Mode,
    check_not_enrolled,
    check_not_the_other_eye,
    check_one_eye,
    check_request,
    group_by_eye,
    question_about_eye,
)
from retinagate.access.person import Person, clean_name
from retinagate.access.settings import parse_limits
from retinagate.control import enrolling
from retinagate.control.borrowing import Seconds, as_events, camera_session, lens_of
from retinagate.control.calls.terminal import verify_live
from retinagate.control.calls.users import describe, warn_of_unknown_doors
from retinagate.control.enrolled_eyes import describe_eyes, eyes_of, with_eye
from retinagate.control.guiding import GuidedEnrolment
from retinagate.control.permissions import guard_logins
from retinagate.control.protocol import Caller, NotPermitted
from retinagate.control.service import Service, call
from retinagate.door.matcher import same_eye
from retinagate.door.preview import quality_of
from retinagate.errors import UsageError
from retinagate.recognition.extraction import extract
from retinagate.recognition.template import Template
from retinagate.storage.errors import DamagedRecord
from retinagate.storage.templates import load_template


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
    eye: int = 0,
    events: bool = False,
) -> dict[str, Any]:
    """From the attached files, each named by a label, or from the camera when there are none.

    `eye` is the number of the one to replace. With `events` it says previews and progress too, all as JSON.
    """
    caller, report = as_events(caller) if events else (caller, None)
    name, fields, people = clean_name(name), parse_limits(limits or {}), service.store.people
    people.require_writer()

    def checked_request() -> Person | None:
        existing = people.to_enrol(name, fields.get("number"))
        guard_logins(caller, fields.get("account") or (existing and existing.account))
        has_eye = bool(existing and people.template_count(existing.id))
        check_request(
            name, existing, mode, consent=consent, captures=len(labels) or captures, has_eye=has_eye
        )
        return existing

    def owner_of(template: Template) -> Person | None:
        return people.get(person_id) if (person_id := matcher.owner_of(template)) else None

    newcomer = Person(name, service.now().wall, caller.actor)
    existing = checked_request()
    limited = replace(existing or newcomer, **fields)
    if fields:  # refuses a bad group or a taken badge before anyone sits down
        people.check_fit([limited])
    warn_of_unknown_doors(service, caller, limited)
    if existing and mode is Mode.REPLACE_EYE:
        with_eye(eyes_of(service.store, existing.id), eye, [])  # refuses a wrong number as early
    matcher, tested, left_out = service.matcher(), list[bytes](), list[dict[str, str]]()
    if labels:
        shots, left_out = enrolling.from_files(caller, labels, lens_of(service))
        check_one_eye(shots, same_eye)
    else:
        with camera_session(service, caller, timeout, report=report) as session:
            guided = GuidedEnrolment(session, captures)
            shots = guided.run(lambda new: check_not_enrolled(new, existing, owner_of))
            tested = [test.picture for test in guided.tests]
    kept = enrolling.dated(shots)

    examined = _templates_of(service, existing)
    if existing:
        check_not_enrolled(shots, existing, owner_of)
        enrolled = _load(service, existing.id, examined)
        new = [shot.template for shot in shots]
        if mode is Mode.REPLACE_EYE:
            eyes = eyes_of(service.store, existing.id)
            others = [Template.from_bytes(each.template) for each in with_eye(eyes, eye, [])]
            check_not_the_other_eye(eye, others, new, same_eye)
            kept = with_eye(eyes, eye, kept)
        if question := question_about_eye(existing, mode, enrolled, new, same_eye):
            caller.confirm(question)

    with service.enrolling:
        existing = checked_request()
        if _templates_of(service, existing) != examined:
            raise UsageError(f"The eyes of {name!r} were changed meanwhile, so nothing was saved.")
        check_not_enrolled(shots, existing, owner_of)
        caller.require_present()
        with service.store.transaction():
            replaced = people.template_count(existing.id) if existing and mode is Mode.REPLACE else 0
            if existing is None:
                person = people.add(replace(newcomer, **fields), kept, caller.actor)
            elif mode is Mode.REPLACE_EYE:
                replaced = len(examined) + len(shots) - len(kept)
                person = people.replace_eye(existing.id, kept, caller.actor)
            else:
                person = people.add_captures(existing.id, kept, caller.actor, replace=mode is Mode.REPLACE)
            if existing and fields:
                person = people.change(person.id, caller.actor, **fields)
            if tested:
                test = Event(Kind.VERIFY, None, Reason.MATCH, person.id, caller.actor, "test capture")
                service.store.record(test, tested)
    done = {"captures": len(shots), "replaced": replaced, "tested": bool(tested), "left_out": left_out}
    done |= {"quality": [quality_of(shot.template.clarity) for shot in shots]}
    return describe(service, person) | done | {"week": person.schedule and person.schedule.week}


@call()
def remove(service: Service, caller: Caller, name: str, eye: int) -> dict[str, Any]:
    """Erases the templates of one eye, by its number in `users.show`."""
    store = service.store
    store.people.require_writer()
    with service.enrolling:
        person_id = store.people.require(name)
        left = with_eye(eyes_of(store, person_id), eye, [])
        person = store.people.remove_eye(person_id, left, caller.actor)
    return describe(service, person) | describe_eyes(store, person_id)


def _templates_of(service: Service, person: Person | None) -> list[int]:
    entry = service.store.people.entry(person.id) if person else None
    return entry.templates if entry else []


def _load(service: Service, person_id: str, numbers: list[int]) -> list[Template]:
    return [each for number in numbers if (each := load_template(service.store.people, person_id, number))]


@call()
def with_too_many(service: Service, caller: Caller) -> list[str]:
    """For `doctor`: the names under which the first release took a third eye. A door has its station."""
    people = service.store.people
    return sorted(
        entry.name
        for person_id, entry in people.entries().items()
        if people.is_writer
        and len(entry.templates) > MAX_EYES
        and not _was_enrolled_in_few_sittings(service, person_id)
        and len(group_by_eye(_load(service, person_id, entry.templates), same_eye)) > MAX_EYES
    )


def _was_enrolled_in_few_sittings(service: Service, person_id: str) -> bool:
    """Each took one eye, so the audit trail spares most people the comparisons."""
    newest = service.store.audit.read(person_id=person_id, kind=Kind.ENROLLED, last=MAX_EYES)
    return any(each.event.reason in (Mode.NEW, Mode.REPLACE) for each in newest)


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
    if labels or person is None or not caller.owns(person.account):
        raise NotPermitted("You may only verify the person who is linked to your account, at the camera.")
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
    matcher = service.matcher()

    def examine(template: Template, frames: int) -> str | None:
        return matcher.verify(claimed, template, frames) if claimed else matcher.identify(template, frames)

    if len(labels) > 1:
        raise UsageError("Give one image.")
    if labels:
        label, image = next(enrolling.sent_images(caller, labels))
        with enrolling.naming(label):
            found = examine(extract(image), 1)
    else:
        with camera_session(service, caller, timeout) as session:
            found = session.attempt(lambda probe: examine(probe.template, probe.frames)).person_id

    record = service.store.people.record(found) if found else None
    reason = Reason.MATCH if record else Reason.NO_MATCH
    service.store.health.note(Event(kind, reason=reason, person_id=found or claimed, actor=caller.actor))
    if record is None:
        return {"match": False, "user": None, "refusal": None}
    door = replace(service.gate.door_state(), locked_out=False)  # a lockout is over within seconds
    return {
        "match": True,
        "user": record.person.name,
        "refusal": policy.refusal(door, service.gate.visit(record)),
    }
