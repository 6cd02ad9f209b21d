"""Guards, carries out and answers the requests that come through the broker."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import UTC, datetime

from retinagate.access.attempt import Finding
from retinagate.access.audit import Event, Kind
from retinagate.access.decision import Outcome, Reason
from retinagate.control.calls.door import make_claim
from retinagate.control.cards import present_badge
from retinagate.control.service import Service
from retinagate.errors import RetinagateError
from retinagate.mqtt.connection import CONNECT_TIMEOUT, Message, NoAnswer
from retinagate.mqtt.link import Link
from retinagate.mqtt.requests import (
    NAMES,
    RATE,
    RateLimit,
    Request,
    RequestRefused,
    parse_request,
    request_id,
)
from retinagate.mqtt.topics import encode, topic
from retinagate.site.revocations import disable_all_named
from retinagate.storage.errors import StoreError

ACTOR = "mqtt"
UNKNOWN = "unknown"  # stands for every other name, in the rate limit and the audit trail
MAX_NAME_LENGTH = 128  # characters; a longer one is not repeated in an answer's topic


class RequestHandler:
    def __init__(self, service: Service, link: Link, enabled: Collection[str]) -> None:
        self._service, self._store, self._link, self._enabled = service, service.store, link, enabled
        self._limits = {name: RateLimit() for name in (*NAMES, UNKNOWN)}  # a flood blocks no lockdown

    def answer(self, message: Message) -> None:
        name = message.topic.rpartition("/")[2]
        if len(name) > MAX_NAME_LENGTH or not message.payload:  # an empty message only clears a retained one
            return
        answer: Mapping[str, object]
        try:
            answer = {"ok": True, **self._carry_out(self._admit(name if name in NAMES else UNKNOWN, message))}
        except RequestRefused as refusal:
            answer = {"ok": False, "error": refusal.code, "message": str(refusal)}
        except RetinagateError as error:
            code = "refused" if error.exit_status == 2 else "fault"
            answer = {"ok": False, "error": code, "message": str(error)}
        reply = encode({**answer, "id": request_id(message.payload)})
        self._link.publish(topic(self._service.config.device_id, "response", name), reply)

    def _admit(self, name: str, message: Message) -> Request:
        if not self._limits[name].allows():  # before any write, so that a flood cannot wear the disk
            raise RequestRefused("rate_limited", f"More than {RATE:.0f} requests a second.")
        try:
            if name == UNKNOWN:
                raise RequestRefused("unknown_request", f"The requests are {', '.join(NAMES)}.")
            if name not in self._enabled:
                raise RequestRefused(
                    "not_enabled", f"The door's config does not list {name!r} in mqtt.requests."
                )
            if self._is_retained(message):
                raise RequestRefused("retained", "A request must not be retained.")
            request = parse_request(name, message.payload, datetime.now(UTC))
            if self._is_repeated(request):
                raise RequestRefused("repeated", "A request with this id was seen before.")
            if name == "disable" and not self._store.people.ids_of(request.user or ""):
                raise RequestRefused("unknown_user", "Nobody is enrolled under that name.")
        except RequestRefused as refusal:
            self._store.health.note(
                Event(Kind.REQUEST_DROPPED, reason=refusal.code, actor=ACTOR, detail=name)
            )
            raise
        return request

    def _is_repeated(self, request: Request) -> bool:
        try:
            with self._store.health.watching():
                return not self._store.first_use(request.id)
        except StoreError:
            if request.name == "lockdown":  # it needs no disk, and to repeat it lets nobody in
                return False
            raise

    def _is_retained(self, message: Message) -> bool:
        """MQTT 3.1.1 clears the flag for a client that is subscribed already, so ask the broker."""
        if message.retained:
            return True
        connection = self._link.connection
        with suppress(NoAnswer):
            if connection:
                return connection.retained(message.topic, CONNECT_TIMEOUT) == message.payload
        raise RequestRefused("retained", "The broker did not say whether the request is retained.")

    def _carry_out(self, request: Request) -> Mapping[str, object]:
        gate, user = self._service.gate, request.user or ""
        people = self._store.people
        person_id = people.holder_of(request.badge) if request.badge else people.id_of(user)
        self._store.health.note(Event(Kind.REQUEST, None, request.name, person_id, ACTOR, id=request.id))
        match request.name:
            case "verify" if request.badge:
                # A card-only badge opens the door, which the broker may ask for only if it may `open`.
                answer = present_badge(self._service, request.badge, ACTOR, may_open="open" in self._enabled)
                return {"decision": answer["decision"]["id"]} if "decision" in answer else answer
            case "verify":
                return make_claim(self._service, user, ACTOR)
            case "disable":
                disable_all_named(self._store, user, ACTOR)
            case "lockdown":
                gate.set_lockdown(True, ACTOR)
            case "open":
                decision = gate.decide(Finding(Reason.REMOTE_OPEN), actor=ACTOR)
                if decision.outcome is not Outcome.GRANTED:
                    raise RequestRefused(decision.reason.value, decision.reason.message)
                return {"decision": decision.id}
        return {}
