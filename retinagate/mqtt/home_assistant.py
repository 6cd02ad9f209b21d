"""The one message by which Home Assistant finds a door and its entities."""

from importlib.metadata import version

from retinagate.access.decision import Outcome
from retinagate.mqtt.topics import topic

BIRTH_TOPIC = "homeassistant/status"  # whatever its discovery prefix, unless that was changed too

_EVENT = (
    "{{ {'event_type': value_json.outcome, 'id': value_json.id, 'expires': value_json.expires, "
    "'reason': value_json.reason, 'user': value_json.get('user')} | to_json }}"
)
_LAST_PERSON = (
    "{{ value_json.user if value_json.outcome == 'granted' and value_json.get('user') else this.state }}"
)
_DOOR = "{{ {'open': 'ON', 'closed': 'OFF'}.get(value_json.door, 'None') }}"  # None reads as unknown


def discovery_topic(prefix: str, device_id: str) -> str:
    return f"{prefix}/device/{device_id}/config"


def discovery(device_id: str) -> dict[str, object]:
    def entity(key: str, platform: str, source: str, template: str, **more: object) -> dict[str, object]:
        return {
            "p": platform,
            "unique_id": f"retinagate_{device_id}_{key}",
            "name": key.replace("_", " ").capitalize(),
            "state_topic": topic(device_id, source),
            "value_template": template,
            **more,
        }

    components = {
        "decision": entity("decision", "event", "decision", _EVENT, event_types=list(Outcome)),
        "last_person": entity("last_person", "sensor", "decision", _LAST_PERSON, icon="mdi:account-eye"),
        "door": entity("door", "binary_sensor", "status", _DOOR, device_class="door"),
        "lockdown": entity(
            "lockdown", "binary_sensor", "status", _on_when("lockdown"), icon="mdi:shield-lock"
        ),
        "problem": entity(
            "problem",
            "binary_sensor",
            "status",
            _on_when("problems"),
            device_class="problem",
            json_attributes_topic=topic(device_id, "status"),
            json_attributes_template="{{ {'problems': value_json.problems} | to_json }}",
        ),
    }
    release = version("retinagate")
    return {
        "dev": {"ids": [f"retinagate_{device_id}"], "name": device_id, "mdl": "retinagate", "sw": release},
        "o": {"name": "retinagate", "sw": release},
        "availability_topic": topic(device_id, "availability"),
        "cmps": components,
    }


def _on_when(field: str) -> str:
    return f"{{{{ 'ON' if value_json.{field} else 'OFF' }}}}"
