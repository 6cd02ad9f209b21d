"""The message by which Home Assistant finds a door and its entities."""

from collections.abc import Collection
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
_LOCKOUT = "{{ 'ON' if value_json.wait_seconds > 0 else 'OFF' }}"
_BACKUP_AGE = (  # in whole hours, or else the recorder would get a new state every 10 s
    "{{ 'None' if value_json.backup_age_seconds is none else value_json.backup_age_seconds // 3600 }}"
)
_REQUEST = (
    "{{ {'id': 'home-assistant ' ~ now().isoformat(), "
    "'expires': (now() + timedelta(seconds=10)).isoformat()} | to_json }}"
)
# The other requests name a person, which a button cannot.
_BUTTONS = {"open": ("Open", "mdi:door-open"), "lockdown": ("Lock down", "mdi:shield-lock")}


def discovery_topic(prefix: str, device_id: str) -> str:
    return f"{prefix}/device/{device_id}/config"


def discovery(
    device_id: str, requests: Collection[str] = (), *, has_contact: bool = False
) -> list[dict[str, object]]:
    """Two messages. The first also removes the entities that an earlier config may have announced."""

    def entity(key: str, platform: str, source: str, template: str, **more: object) -> dict[str, object]:
        return {
            "p": platform,
            "unique_id": f"retinagate_{device_id}_{key}",
            "name": key.replace("_", " ").capitalize(),
            "state_topic": topic(device_id, source),
            "value_template": template,
            **more,
        }

    def diagnostic(key: str, platform: str, template: str, **more: object) -> dict[str, object]:
        return entity(key, platform, "status", template, entity_category="diagnostic", **more)

    def button(request: str, name: str, icon: str) -> dict[str, object]:
        return {
            "p": "button",
            "unique_id": f"retinagate_{device_id}_request_{request}",
            "name": name,
            "icon": icon,
            "command_topic": topic(device_id, "request", request),
            "command_template": _REQUEST,
            "qos": 1,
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
        "camera": diagnostic("camera", "sensor", "{{ value_json.camera.state }}", icon="mdi:camera"),
        "lens": diagnostic("lens", "binary_sensor", _on_when("lens_dirty"), device_class="problem"),
        "lockout": diagnostic("lockout", "binary_sensor", _LOCKOUT, icon="mdi:timer-lock"),
        "backup_age": diagnostic(
            "backup_age", "sensor", _BACKUP_AGE, device_class="duration", unit_of_measurement="h"
        ),
        **{f"request_{request}": button(request, *looks) for request, looks in _BUTTONS.items()},
    }
    absent = [f"request_{request}" for request in _BUTTONS if request not in requests]
    absent += [] if has_contact else ["door"]
    removals = {key: {"p": components.pop(key)["p"]} for key in absent}
    release = version("retinagate")
    device: dict[str, object] = {
        "dev": {"ids": [f"retinagate_{device_id}"], "name": device_id, "mdl": "retinagate", "sw": release},
        "o": {"name": "retinagate", "sw": release},
        "availability_topic": topic(device_id, "availability"),
    }
    return [device | {"cmps": components | removals}, device | {"cmps": components}]


def _on_when(field: str) -> str:
    return f"{{{{ 'ON' if value_json.{field} else 'OFF' }}}}"
