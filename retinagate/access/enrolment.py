"""What must hold before captures become a person's templates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, TypeVar

from retinagate.access.clock import iso
from retinagate.access.person import Person
from retinagate.errors import RetinagateError, UsageError

MIN_CAPTURES = 1
MAX_CAPTURES = 10  # in one enrolment
MAX_TEMPLATES = 20  # for one person
MAX_EYES = 2

T = TypeVar("T")


class EnrolmentRefused(RetinagateError):
    """The captures are not one eye, or the eye is someone else's."""

    exit_status = 1


class Mode(StrEnum):
    NEW = "new"
    ADD_EYE = "add_eye"
    REPLACE = "replace"
    REPLACE_EYE = "replace_eye"


@dataclass(frozen=True)
class Labelled(Generic[T]):
    label: str  # a file name, or "capture 2"
    template: T


def check_request(
    name: str, existing: Person | None, mode: Mode, *, consent: bool, captures: int, has_eye: bool = True
) -> None:
    """Everything that can be refused before anyone looks into the camera."""
    if not consent:
        raise UsageError("enrolment needs the person's consent: ask them, then give --consent")
    if existing and has_eye and mode is Mode.NEW:
        raise UsageError(
            f"{existing.name!r} is enrolled already. If this is someone else, give each a --number or a name "
            "that tells the two apart. Only for the very same person, give --add-eye or --replace"
        )
    if not existing and mode is not Mode.NEW:
        raise UsageError(f"nobody is enrolled as {name!r}; leave out --{mode.replace('_', '-')}")
    if not MIN_CAPTURES <= captures <= MAX_CAPTURES:
        raise UsageError(f"an enrolment takes {MIN_CAPTURES} to {MAX_CAPTURES} captures, not {captures}")


def group_by_eye(items: Sequence[T], same_eye: Callable[[T, T], bool]) -> list[list[T]]:
    """Two captures far apart in gaze may share too little to match, so a chain of matches is enough."""
    eyes, apart = [], list(items)
    while apart:
        linked = [apart.pop(0)]
        for item in linked:  # grows as it goes
            matches = [same_eye(item, other) for other in apart]
            linked += [other for other, match in zip(apart, matches, strict=True) if match]
            apart = [other for other, match in zip(apart, matches, strict=True) if not match]
        eyes.append(linked)
    return eyes


def check_one_eye(samples: Sequence[Labelled[T]], same_eye: Callable[[T, T], bool]) -> None:
    eyes = group_by_eye(samples, lambda one, other: same_eye(one.template, other.template))
    if len(eyes) > 1:
        raise EnrolmentRefused(
            f"the captures are not all of one eye: {eyes[1][0].label} does not match {eyes[0][0].label}. "
            "Enrol one eye at a time, and the other with --add-eye"
        )


def question_about_eye(
    person: Person, mode: Mode, enrolled: Sequence[T], new: Sequence[T], same_eye: Callable[[T, T], bool]
) -> str | None:
    """Nothing in a picture links one eye to the other, so only the operator can say that it is theirs."""
    if person.consent is None or (mode is Mode.NEW and not enrolled):  # they were added ahead of their eye
        return None
    if any(same_eye(one, other) for one in enrolled for other in new):
        return None
    if mode is Mode.ADD_EYE and len(group_by_eye(enrolled, same_eye)) >= MAX_EYES:
        raise EnrolmentRefused(
            f"{person.name!r} has two eyes enrolled, and this one matches neither. If this is someone else, "
            "enrol them under a name of their own"
        )
    details = [f"last enrolled {iso(person.consent)} by {person.consent_by or 'an operator'}"]
    details += [f"account {person.account}"] if person.account else []
    effect = {
        Mode.ADD_EYE: "be added as their second eye",
        Mode.REPLACE_EYE: "take the place of that eye",
    }.get(mode, "take the place of their eyes")
    return (
        f"This eye matches no eye of {person.name} ({', '.join(details)}, id {person.id}). "
        f"It would {effect}, with all their access. Is it that very person's?"
    )


def check_not_the_other_eye(
    number: int, others: Sequence[T], new: Sequence[T], same_eye: Callable[[T, T], bool]
) -> None:
    if any(same_eye(one, other) for one in others for other in new):
        raise EnrolmentRefused(f"this is the person's other eye, not eye {number}; nothing was changed")


def check_not_enrolled(
    samples: Sequence[Labelled[T]], existing: Person | None, owner_of: Callable[[T], Person | None]
) -> None:
    for sample in samples:
        owner = owner_of(sample.template)
        if owner and (existing is None or owner.id != existing.id):
            raise EnrolmentRefused(f"this eye is enrolled already, as {owner.label!r}")
