"""What both ends of the control socket agree on. Standard library only: the PAM helper loads it.

A client sends one JSON line, `{"call": "group.function", "arguments": {...}}`, with any open files
attached as descriptors. The answer is any number of `{"say": text}` lines, then `{"result": ...}` or
`{"error": text, "exit_status": n}`. In between, `{"ask": question}` waits for the line `yes`; a client that
does not agree hangs up. The console adds `"session": token` to a request, which makes it an operator's.
"""

import json
import os
import pwd
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from retinagate.errors import CallerGone, UsageError

if TYPE_CHECKING:
    from retinagate.access.operator import Operator

MAX_REQUEST_BYTES = 64 * 1024
MAX_FILES = 16
YES = b"yes\n"


class NotPermitted(UsageError):
    """The caller may not make this call."""

    code = "not_permitted"


class SignedOut(NotPermitted):
    """The request's session has ended, or never was one."""

    code = "signed_out"


def nobody_to_ask(question: str) -> None:
    raise UsageError(f"Nothing was changed, since nobody could be asked: {question}")


@dataclass(frozen=True)
class Caller:
    uid: int
    trusted: bool  # root or the daemon's own user
    files: Sequence[BinaryIO] = ()  # opened by the client, with the client's rights
    say: Callable[[str], None] = lambda text: None
    is_gone: Callable[[], bool] = lambda: False
    confirm: Callable[[str], None] = nobody_to_ask  # returns only if the caller agrees
    is_console: bool = False  # the console's account
    session: str | None = field(default=None, repr=False)
    operator: "Operator | None" = None  # once the session has been checked

    @property
    def actor(self) -> str:
        """How the audit trail names the caller."""
        return self.operator.actor if self.operator else f"uid {self.uid}"

    def owns(self, account: str | None) -> bool:
        return account is not None and uid_of(account) == self.uid

    def require_present(self) -> None:
        if self.is_gone():
            raise CallerGone("The command was interrupted.")


def uid_of(account: str) -> int | None:
    try:
        return pwd.getpwnam(account).pw_uid
    except (KeyError, ValueError):
        return None


def encode(message: dict[str, Any]) -> bytes:
    return json.dumps(message).encode() + b"\n"


@contextmanager
def short_address(path: Path) -> Iterator[str]:
    """A name for the socket at `path` that fits the kernel's 108 bytes, however deep its folder is."""
    folder = os.open(path.parent, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)
