"""Carries out the requests that come through the broker."""

from collections.abc import Mapping

from retinagate.access.attempt import Finding
from retinagate.access.audit import Event, Kind
from retinagate.access.decision import Outcome, Reason
from retinagate.control.calls.door import make_claim
from retinagate.control.service import Service
from retinagate.errors import RetinagateError
from retinagate.mqtt.requests import Request, RequestRefused
from retinagate.site.revocations import disable_all_named

ACTOR = "mqtt"


class RequestHandler:
    """Gets only requests that are listed in the config, fresh and well formed."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def first_use(self, request: Request) -> bool:
        with self._service.store.health.watching():
            return self._service.store.first_use(request.id)

    def dropped(self, name: str, code: str) -> None:
        self._service.store.health.note(Event(Kind.REQUEST_DROPPED, reason=code, actor=ACTOR, detail=name))

    def carry_out(self, request: Request) -> Mapping[str, object]:
        service, user = self._service, request.user or ""
        person_id = service.store.people.id_of(user)
        if request.name == "disable" and person_id is None:
            self.dropped(request.name, "unknown_user")
            raise RequestRefused("unknown_user", "Nobody is enrolled under that name.")
        service.store.record(Event(Kind.REQUEST, None, request.name, person_id, ACTOR, id=request.id))
        match request.name:
            case "verify":
                return make_claim(service, user, ACTOR)
            case "disable":
                disable_all_named(service.store, user, ACTOR)
                return {}
            case "lockdown":
                service.gate.set_lockdown(True, ACTOR)
                return {}
            case "open":
                decision = service.gate.decide(Finding(Reason.REMOTE_OPEN), actor=ACTOR)
                if decision.outcome is not Outcome.GRANTED:
                    raise RequestRefused(decision.reason.value, decision.reason.message)
                return {"decision": decision.id}
        raise RetinagateError(f"There is no request {request.name!r}.")
