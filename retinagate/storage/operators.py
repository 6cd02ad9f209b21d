"""The box's operators. Each change is audited in its own transaction."""

from dataclasses import asdict, replace
from typing import Any

from retinagate.access.audit import Event, Kind
from retinagate.access.operator import Operator, Role
from retinagate.access.person import name_key
from retinagate.errors import UsageError
from retinagate.storage.store import Store

MAX_OPERATORS = 200

_DOCUMENT = "operators"  # if it is damaged there are none, and nobody signs in


def every(store: Store) -> list[Operator]:
    return [_operator(fields) for _, fields in sorted(_stored(store).items())]


def find(store: Store, name: str) -> Operator | None:
    fields = _stored(store).get(name_key(name))
    return _operator(fields) if fields else None


def add(store: Store, operator: Operator, actor: str) -> None:
    with store.transaction():
        if known := find(store, operator.name):
            raise UsageError(
                f"{known.name!r} is an operator already; for another role or passphrase, remove them first"
            )
        if len(_stored(store)) >= MAX_OPERATORS:
            raise UsageError(f"there can be at most {MAX_OPERATORS} operators")
        store.database.raise_format(2)  # the first release cannot read their audit records
        _put(store, operator)
        _audit(store, "added", operator, actor)


def remove(store: Store, name: str, actor: str) -> Operator:
    with store.transaction():
        if not (operator := find(store, name)):
            raise UsageError(f"there is no operator {name!r}")
        others = {key: each for key, each in _stored(store).items() if key != name_key(name)}
        store.ledger.set_document(_DOCUMENT, others)
        _audit(store, "removed", operator, actor)
    return operator


def set_passphrase(store: Store, operator: Operator, passphrase_hash: str, actor: str) -> Operator:
    with store.transaction():
        if find(store, operator.name) != operator:
            raise UsageError(f"the operator {operator.name!r} was changed meanwhile")
        _put(store, changed := replace(operator, passphrase_hash=passphrase_hash))
        _audit(store, "passphrase_changed", operator, actor)
    return changed


def carry_over(store: Store, replaced: Store) -> None:
    """A restore must bring back no operator who was removed, and no passphrase that was changed."""
    if (newer := replaced.ledger.document(_DOCUMENT)) is not None:
        store.ledger.set_document(_DOCUMENT, newer)


def _stored(store: Store) -> dict[str, dict[str, Any]]:
    return store.ledger.document(_DOCUMENT) or {}


def _operator(fields: dict[str, Any]) -> Operator:
    return Operator(**fields | {"role": Role(fields["role"])})


def _put(store: Store, operator: Operator) -> None:
    store.ledger.set_document(_DOCUMENT, _stored(store) | {name_key(operator.name): asdict(operator)})


def _audit(store: Store, reason: str, operator: Operator, actor: str) -> None:
    store.record(Event(Kind.OPERATOR, reason=reason, actor=actor, detail=f"{operator.name}, {operator.role}"))
