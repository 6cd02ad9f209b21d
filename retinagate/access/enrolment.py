"""What must hold before captures become a person's templates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, TypeVar

from retinagate.access.person import Person
from retinagate.errors import RetinagateError, UsageError

MIN_CAPTURES = 1
MAX_CAPTURES = 10  # in one enrolment
MAX_TEMPLATES = 20  # for one person

T = TypeVar("T")


class EnrolmentRefused(RetinagateError):
    """The captures are not one eye, or the eye is someone else's."""

    exit_status = 1


class Mode(StrEnum):
    NEW = "new"
    ADD_EYE = "add_eye"
    REPLACE = "replace"


@dataclass(frozen=True)
class Sample(Generic[T]):
    label: str  # a file name, or "capture 2"
    template: T


def check_request(name: str, existing: Person | None, mode: Mode, *, consent: bool, captures: int) -> None:
    """Everything that can be refused before anyone looks into the camera."""
    if not consent:
        raise UsageError("enrolment needs the person's consent: ask them, then give --consent")
    if existing and mode is Mode.NEW:
        raise UsageError(f"{existing.name!r} is enrolled already; give --add-eye or --replace")
    if not existing and mode is not Mode.NEW:
        raise UsageError(f"nobody is enrolled as {name!r}; leave out --{mode.replace('_', '-')}")
    if not MIN_CAPTURES <= captures <= MAX_CAPTURES:
        raise UsageError(f"an enrolment takes {MIN_CAPTURES} to {MAX_CAPTURES} captures, not {captures}")


def check_one_eye(samples: Sequence[Sample[T]], same_eye: Callable[[T, T], bool]) -> None:
    """Two captures far apart in gaze may share too little to match, so a chain of matches is enough."""
    linked, apart = list(samples[:1]), list(samples[1:])
    for sample in linked:  # grows as it goes
        matches = [same_eye(sample.template, other.template) for other in apart]
        linked += [other for other, match in zip(apart, matches, strict=True) if match]
        apart = [other for other, match in zip(apart, matches, strict=True) if not match]
    if apart:
        raise EnrolmentRefused(
            f"the captures are not all of one eye: {apart[0].label} does not match {linked[0].label}. "
            "Enrol one eye at a time, and the other with --add-eye"
        )


def check_not_enrolled(
    samples: Sequence[Sample[T]], existing: Person | None, owner_of: Callable[[T], Person | None]
) -> None:
    for sample in samples:
        owner = owner_of(sample.template)
        if owner and (existing is None or owner.id != existing.id):
            raise EnrolmentRefused(f"this eye is enrolled already, as {owner.name!r}")
