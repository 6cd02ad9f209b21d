"""A person's templates, eye by eye. Eyes are numbered from 1, in the order in which they were enrolled."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from retinagate.access.clock import iso
from retinagate.access.enrolment import group_by_eye
from retinagate.access.person import Capture
from retinagate.errors import DamagedTemplate, UsageError
from retinagate.recognition.stamp import date_of
from retinagate.storage.store import Store

WEAK_MATCHES = "Their last matches at this box were close to the threshold. Enrol them again."


def eyes_of(store: Store, person_id: str) -> list[list[Capture]]:
    return group_by_eye(store.people.captures(person_id), _are_of_one_eye)


def with_eye(eyes: Sequence[Sequence[Capture]], number: int, new: Sequence[Capture]) -> list[Capture]:
    """All captures, with `new` in the place of that eye's."""
    if not 1 <= number <= len(eyes):
        raise UsageError(f"there is no eye {number}; `users show` lists the person's eyes")
    return [capture for eye in (*eyes[: number - 1], new, *eyes[number:]) for capture in eye]


def describe_eyes(store: Store, person_id: str) -> dict[str, Any]:
    """An eye's date is that of its newest template."""
    eyes = []
    for number, captures in enumerate(eyes_of(store, person_id), 1):
        dates = [(moment := date_of(each.template)) and iso(moment) for each in captures]
        eyes.append(
            {"number": number, "enrolled": max(filter(None, dates), default=None), "templates": dates}
        )
    margins = store.people.margins
    notice = WEAK_MATCHES if margins.are_weak(person_id) else None
    return {"eyes": eyes, "match_margins": margins.of(person_id), "weak_matches": notice}


def _are_of_one_eye(one: Capture, other: Capture) -> bool:
    """One enrolment has one date and takes one eye, which spares most people the imaging libraries."""
    if (moment := date_of(one.template)) and moment == date_of(other.template):
        return True
    from retinagate.recognition.comparison import compare
    from retinagate.recognition.template import Template

    with suppress(DamagedTemplate):
        return compare(Template.from_bytes(one.template), Template.from_bytes(other.template)).match
    return False
