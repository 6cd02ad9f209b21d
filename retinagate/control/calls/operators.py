"""The console's operators, and signing them in."""

import math
import time
from contextlib import suppress
from typing import Any

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from retinagate.access.audit import WRONG_PASSPHRASE, Event, Kind
from retinagate.access.clock import iso
from retinagate.access.operator import Operator, Role, clean_operator_name
from retinagate.access.person import name_key
from retinagate.control.permissions import calls_of
from retinagate.control.protocol import Caller
from retinagate.control.service import Service, call
from retinagate.errors import UsageError
from retinagate.storage import operators
from retinagate.storage.passphrase import check_passphrase, secret_of

Json = dict[str, Any]

PAUSE = 0.5  # s after a wrong guess in which no name is tried, so that guessing leaves the door its processor
QUEUE = 5.0  # s for which a guess waits for its turn

_HASHER = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)  # Argon2id in 19 MiB


@call()
def every(service: Service, caller: Caller) -> list[Json]:
    return [_describe(each) for each in operators.every(service.store)]


@call()
def add(service: Service, caller: Caller, name: str, role: Role, passphrase: str) -> Json:
    operator = Operator(clean_operator_name(name), role, iso(service.now().wall), _hashed(passphrase))
    operators.add(service.store, operator, caller.actor)
    return _describe(operator)


@call()
def remove(service: Service, caller: Caller, name: str) -> Json:
    """Their sessions end at once."""
    if caller.operator and name_key(caller.operator.name) == name_key(name):
        raise UsageError("You cannot remove yourself. Ask another admin.")
    return _describe(operators.remove(service.store, name, caller.actor)) | {"removed": True}


@call()
def sign_in(service: Service, caller: Caller, name: str, passphrase: str) -> str:
    """The session's token."""
    if not operators.every(service.store):
        raise UsageError(
            "This box has no operator yet. On it, run `retinagate operators add NAME --role admin`."
        )
    operator = _proven(service, name, passphrase, "The name or the passphrase is wrong.")
    # Noted, not recorded: with a full disk an operator must still get in, to read what is wrong.
    service.store.health.note(Event(Kind.OPERATOR, reason="signed_in", actor=operator.actor))
    return service.sessions.begin(operator, time.monotonic())


@call()
def sign_out(service: Service, caller: Caller) -> None:
    service.sessions.end(caller.session or "")


@call()
def me(service: Service, caller: Caller) -> Json:
    """What a screen needs in order to offer only what would be allowed."""
    operator = _own(caller)
    return _describe(operator) | {
        "calls": calls_of(operator.role),
        "device_id": service.config.device_id,
        "keeps_people": service.store.people.is_writer,
        "lockdown": service.gate.lockdown,
    }


@call()
def set_passphrase(service: Service, caller: Caller, old: str, new: str) -> str:
    """One's own. All of the operator's sessions end, and the result is the token of a new one."""
    operator = _proven(service, _own(caller).name, old, "Your present passphrase is wrong.")
    changed = operators.set_passphrase(service.store, operator, _hashed(new), caller.actor)
    return service.sessions.begin(changed, time.monotonic())


def _proven(service: Service, name: str, passphrase: str, refusal: str) -> Operator:
    guesses = service.guesses
    if not guesses.turn.acquire(timeout=QUEUE):
        raise UsageError("Too many people are signing in just now. Try again.")
    try:
        if wait := guesses.wait(name, time.monotonic()):
            raise UsageError(f"There were too many wrong passphrases. Try again in {math.ceil(wait)} s.")
        operator = operators.find(service.store, name)
        right = _is_right(operator, passphrase)
        guesses.note(name, time.monotonic(), right=right)
        if operator and right:
            return operator
        paused_until = time.monotonic() + PAUSE
        # An unknown name is not recorded: it may be a passphrase that was typed in the wrong field.
        detail = operator.name if operator else None
        service.store.health.note(Event(Kind.OPERATOR, reason=WRONG_PASSPHRASE, detail=detail))
        time.sleep(max(0.0, paused_until - time.monotonic()))
        raise UsageError(refusal)
    finally:
        guesses.turn.release()


def _is_right(operator: Operator | None, passphrase: str) -> bool:
    if operator is None:
        _HASHER.hash(secret_of(passphrase))  # takes as long as a known name does
        return False
    with suppress(VerificationError):
        return _HASHER.verify(operator.passphrase_hash, secret_of(passphrase))
    return False


def _hashed(passphrase: str) -> str:
    check_passphrase(passphrase)
    return _HASHER.hash(secret_of(passphrase))


def _own(caller: Caller) -> Operator:
    if caller.operator is None:
        raise UsageError("This call needs an operator's session.")
    return caller.operator


def _describe(operator: Operator) -> Json:
    return {"name": operator.name, "role": operator.role, "added": operator.added}
