"""Every error that a user can act on, each with the exit status that the command line gives it."""

from collections.abc import Iterator
from contextlib import contextmanager


class RetinagateError(Exception):
    """A fault. The message names the cause and holds no secret."""

    exit_status = 4


class UsageError(RetinagateError):
    """A wrong argument, config or request."""

    exit_status = 2


class UnusableImage(RetinagateError):
    """A picture that shows no usable retina.

    `reason` tells the person what to do; `code` is one fixed word for programs.
    """

    exit_status = 3

    def __init__(self, reason: str, code: str = "unreadable") -> None:
        super().__init__(reason)
        self.reason = reason
        self.code = code


class CallerGone(RetinagateError):
    """The client hung up, so nobody waits for the answer."""


class DamagedTemplate(RetinagateError):
    """Bytes that are not a template of a format that this version reads."""


class UnfitModel(RetinagateError):
    """A model that is damaged, or was trained for another extractor."""


@contextmanager
def failing_as(kind: type[RetinagateError], what: str) -> Iterator[None]:
    """Turns an error of the operating system into `what: its cause`."""
    try:
        yield
    except OSError as error:
        raise kind(f"{what}: {error.strerror}") from None
