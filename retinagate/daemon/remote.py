"""The door's side of the broker: the audit records to send, and the requests to carry out."""

from collections.abc import Mapping
from typing import Any

from retinagate.access.attempt import Finding
from retinagate.access.audit import Event, Kind
from retinagate.access.decision import Outcome, Reason
from retinagate.daemon.calls.door import make_claim
from retinagate.daemon.service import Service
from retinagate.errors import RetinagateError
from retinagate.mqtt.requests import Refused, Request

ACTOR = "mqtt"


class Outbox:
    def __init__(self, service: Service) -> None:
        self._audit = service.store.audit

    def undelivered(self, limit: int) -> list[dict[str, Any]]:
        return [record.to_json() for record in self._audit.undelivered(limit)]

    def mark_delivered(self, sequence: int) -> None:
        self._audit.mark_delivered(sequence)


class Desk:
    """Gets only requests that are listed in the config, fresh and well formed."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def first_use(self, request: Request) -> bool:
        with self._service.journal.watching():
            return self._service.store.first_use(request.id)

    def dropped(self, name: str, code: str) -> None:
        self._service.audit(Event(Kind.REQUEST_DROPPED, reason=code, actor=ACTOR, detail=name))

    def carry_out(self, request: Request) -> Mapping[str, object]:
        service, user = self._service, request.user or ""
        person_id = service.store.people.id_of(user)
        if request.name == "disable" and person_id is None:
            self.dropped(request.name, "unknown_user")
            raise Refused("unknown_user", "Nobody is enrolled under that name.")
        service.store.record(Event(Kind.REQUEST, None, request.name, person_id, ACTOR, id=request.id))
        match request.name:
            case "verify":
                return make_claim(service, user, ACTOR)
            case "disable":
                service.store.people.disable_all_named(user, ACTOR)
                return {}
            case "lockdown":
                service.gate.set_lockdown(True, ACTOR)
                return {}
            case "open":
                decision = service.gate.decide(Finding(Reason.REMOTE_OPEN), actor=ACTOR)
                if decision.outcome is not Outcome.GRANTED:
                    raise Refused(decision.reason.value, decision.reason.message)
                return {"decision": decision.id}
        raise RetinagateError(f"There is no request {request.name!r}.")
