"""The templates are rendered by Jinja, as Home Assistant renders them; its own helpers are stood in for."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from jinja2 import StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

from retinagate.access.decision import Decision, Outcome, Reason
from retinagate.mqtt.home_assistant import discovery
from retinagate.mqtt.requests import parse_request
from tests.support.waiting import wait_until

BLUEPRINT = (Path(__file__).parents[2] / "deploy/home-assistant/unlock.yaml").read_text()
AUTOMATION = yaml.safe_load(BLUEPRINT.replace("!input ", ""))
ENTITIES = discovery("front-door", ["open", "lockdown"], has_contact=True)[-1]["cmps"]
NOW = datetime(2027, 1, 2, 12, tzinfo=UTC)


def render(template, **names):
    jinja = ImmutableSandboxedEnvironment(undefined=StrictUndefined)
    jinja.filters["to_json"] = json.dumps
    return jinja.from_string(template).render(names).strip()


def state_of(entity, message, before="unknown"):
    return render(ENTITIES[entity]["value_template"], value_json=message, this=SimpleNamespace(state=before))


def event(reason=Reason.MATCH, age=0, user="Ada"):
    decision = Decision(reason, NOW - timedelta(seconds=age), user).to_json()
    return SimpleNamespace(state=decision["time"], attributes=json.loads(state_of("decision", decision)))


def fires(before, after, now=NOW):
    (trigger, *_), (condition,) = AUTOMATION["triggers"], AUTOMATION["conditions"]

    def as_timestamp(value, default=None):
        return default if value is None else datetime.fromisoformat(str(value)).timestamp()

    change = {"id": trigger["id"], "from_state": before, "to_state": after}
    return (
        before.state not in trigger["not_from"]
        and after.state not in trigger["not_to"]
        and render(condition["value_template"], trigger=change, now=lambda: now, as_timestamp=as_timestamp)
        == "True"
    )


def test_the_decision_event_declares_every_outcome_and_keeps_a_name_as_text():
    assert ENTITIES["decision"]["event_types"] == list(Outcome)
    assert event(user='"{{ 1 }}').attributes["user"] == '"{{ 1 }}'
    assert event(Reason.NO_MATCH, user=None).attributes["event_type"] == "denied"
    assert len({entity["unique_id"] for entity in ENTITIES.values()}) == len(ENTITIES)


def test_the_last_person_is_the_last_who_was_let_in():
    assert state_of("last_person", Decision(Reason.MATCH, NOW, "Ada").to_json()) == "Ada"
    for other in (Decision(Reason.DISABLED, NOW, "Bob"), Decision(Reason.LOCAL_OPEN, NOW)):
        assert state_of("last_person", other.to_json(), before="Ada") == "Ada"


def test_the_sensors_read_a_real_status(door, subscriber):
    def sensors():
        status = subscriber.wait_for("front-door/status")[-1]
        return [
            state_of(name, status)
            for name in ("door", "lockdown", "problem", "lens", "lockout", "backup_age")
        ]

    assert sensors()[:2] == ["None", "OFF"]
    door.run("door", "lockdown", "on")
    door.spool.chmod(0o777)
    wait_until(lambda: sensors() == ["None", "ON", "ON", "OFF", "OFF", "None"])


@pytest.mark.parametrize("before", [SimpleNamespace(state="unknown", attributes={}), event(age=60)])
def test_a_fresh_grant_fires(before):
    assert fires(before, event())


def test_nothing_else_fires():
    earlier, grant, away = event(age=60), event(), SimpleNamespace(state="unavailable", attributes={})
    assert not fires(earlier, event(Reason.DISABLED))
    assert not fires(earlier, event(age=3 * 3600))
    assert not fires(earlier, event(age=-3600))
    assert not fires(away, grant)
    assert not fires(grant, away)
    assert not fires(grant, grant)


def test_a_copy_has_expired_before_the_lock_is_locked_again():
    shortest = timedelta(seconds=AUTOMATION["blueprint"]["input"]["seconds"]["selector"]["number"]["min"])
    for age in range(-10, 10):  # whatever the door's clock says
        assert not (
            fires(event(age=60), event(age=age))
            and fires(event(Reason.NO_MATCH), event(age=age), NOW + shortest)
        )


def test_only_what_the_config_has_is_announced_and_the_rest_is_removed():
    removing, lasting = (message["cmps"] for message in discovery("front-door", ["lockdown", "disable"]))
    assert ENTITIES.keys() - lasting.keys() == {"door", "request_open"}
    assert removing == lasting | {"door": {"p": "binary_sensor"}, "request_open": {"p": "button"}}


@pytest.mark.parametrize("name", ["open", "lockdown"])
def test_a_button_makes_a_request_that_the_door_takes(name):
    button = ENTITIES[f"request_{name}"]
    payload = render(button["command_template"], now=lambda: NOW, timedelta=timedelta)
    assert button["command_topic"] == f"retinagate/front-door/request/{name}" and not button.get("retain")
    assert parse_request(name, payload.encode(), NOW).name == name
