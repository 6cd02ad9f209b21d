"""How the box is doing. The status is retained at the broker, so it names nobody."""

import json
import math
import shutil
import time
from dataclasses import asdict
from functools import cache
from importlib import metadata, resources
from typing import Any

from retinagate.access.clock import iso
from retinagate.control import concerns
from retinagate.control.concerns import Problem
from retinagate.control.protocol import Caller
from retinagate.control.service import Service, call
from retinagate.storage import schema

LOW_DISK = 50 * 10**6  # bytes
ALARMS = {"forced_open": "The door was forced open.", "held_open": "The door is held open."}
UNTRUSTED_CLOCK = "The clock is not trusted, so people with dates or a schedule are denied. See `doctor`."
RULES_DAMAGED = "The groups and holidays are damaged, so those who depend on them are denied."
NO_BACKUP = "People are enrolled, but there is no backup yet."
BUS_OFF: dict[str, Any] = {"state": "off"}
NO_BADGE = "People who have no badge for the panel: {}. See `users list --state no-badge`."


@call()
def status(service: Service, caller: Caller) -> dict[str, Any]:
    return current_status(service)


@call()
def metrics(service: Service, caller: Caller) -> str:
    from retinagate.control.metrics import exposition  # the status itself stays light

    return exposition(current_status(service), service.site.doors())


@call()
def check_store(service: Service, caller: Caller) -> dict[str, Any]:
    """For `doctor`: reads every record, and makes one write."""
    store, people = service.store, service.store.people
    with store.health.watching():
        store.health.probe()
    return {
        "people": len(people),
        "damaged": sorted(people.name_of(person_id) or person_id for person_id in people.check()),
        "ambiguous_schedules": {
            each.name: each.schedule.week for each in people.all() if each.schedule and each.schedule.doubt
        },
        "groups_in_conflict": [each[0].name for each in people.rules.groups.values() if len(set(each)) > 1],
        "rules_damaged": people.rules.damaged,
        "audit_problem": store.audit_problem(),
        "clock_trusted": service.now().trusted,
        "site": service.site.status(),
    }


def current_status(service: Service) -> dict[str, Any]:
    store, gate, devices = service.store, service.gate, service.devices
    lines, broker = (devices.lines, devices.broker) if devices else (None, None)
    is_up = service.lifecycle.state in ("running", "stopping")
    now, backup, site = service.now(), store.last_backup, service.site.status()
    camera = devices.camera.camera.health() if devices and is_up else None
    free = shutil.disk_usage(service.config.state_dir).free
    dirty, damaged = bool(devices and devices.lens.dirty), len(store.people.damaged)
    buses = {name: bus.status() for name, bus in devices.buses.items()} if devices and is_up else {}
    without_badge = service.without_badge.count() if service.without_badge else 0
    problems = concerns.problems(
        {
            Problem.CAMERA: camera and camera.problem,
            Problem.PANEL: buses.get("panel", BUS_OFF).get("problem"),
            Problem.CARD_READER: buses.get("card_reader", BUS_OFF).get("problem"),
            Problem.NO_BADGE: without_badge and NO_BADGE.format(without_badge),
            Problem.STORE: store.health.problem and "The store cannot be written, so nobody is let in.",
            Problem.DOOR_ALARM: lines and ALARMS.get(lines.alarm or ""),
            Problem.DAMAGED_RECORDS: damaged and f"Damaged records: {damaged}. `users list` names them.",
            Problem.DAMAGED_RULES: store.people.rules.damaged and RULES_DAMAGED,
            Problem.LENS: dirty and "The lens looks dirty.",
            Problem.DISK: free < LOW_DISK and "The disk is nearly full.",
            Problem.CLOCK: not now.trusted and service.time_limits.exist() and UNTRUSTED_CLOCK,
            Problem.BROKER: broker and broker.problem,
            # A door's people are in its station's backup.
            Problem.NO_BACKUP: not backup and len(store.people) and store.people.is_writer and NO_BACKUP,
            **(concerns.of_site(site) if site else {}),
        }
    )
    status: dict[str, Any] = {
        "device_id": service.config.device_id,
        "time": iso(now.wall),
        "state": service.lifecycle.state,
        "uptime_seconds": round(now.monotonic - service.lifecycle.started) if is_up else None,
        "problems": [concerns.in_one_line(each) for each in problems],
        "mode": service.config.access.mode,
        "lockdown": gate.lockdown,
        "wait_seconds": math.ceil(gate.wait_remaining),  # 0 only when the lockout is over
        "door": lines.state if lines else None,
        "camera": {"state": camera.state if camera else "off", "fps": camera.fps if camera else 0.0},
        "lens_dirty": dirty,
        "panel": service.config.panel and buses.get("panel", BUS_OFF) | {"without_badge": without_badge},
        "card_reader": service.config.card_reader and buses.get("card_reader", BUS_OFF),
        "people": len(store.people),
        "counts": dict(gate.tally.counts),
        "latency_ms": gate.tally.latency_ms(),
        "broker": service.config.mqtt and {"connected": bool(broker and broker.link.connected)},
        "audit_backlog": store.audit.backlog if service.config.mqtt else 0,
        "free_disk_bytes": free,
        "clock_trusted": now.trusted,
        "last_backup": iso(backup) if backup else None,
        "backup_age_seconds": max(0, round(time.time() - backup.timestamp())) if backup else None,
        "versions": _versions(),
        "site": site,
    }
    standstills = concerns.standstills(status, gate.own_lockdown)
    return status | {"concerns": [asdict(each) for each in [*standstills, *problems]]}


@cache
def _versions() -> dict[str, object]:
    """The manifest is read as a file: loading the model would load the imaging libraries."""
    manifest = json.loads(resources.files("retinagate").joinpath("models", "manifest.json").read_bytes())
    return {
        "retinagate": metadata.version("retinagate"),
        "model": manifest["sha256"]["lda.onnx"][:12],
        "store": schema.FORMAT,
    }
