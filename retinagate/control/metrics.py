"""The status in Prometheus's text format. A label holds a fixed word or a device id, and names nobody."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

Json = Mapping[str, Any]


@dataclass(frozen=True)
class _Collector:
    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return self.metrics


def exposition(status: Json, doors: Sequence[Json]) -> str:
    """`doors` are the other doors of a station's site."""
    metrics = [*_box(status), *_site(status["site"] or {}, doors)]
    return generate_latest(_Collector([each for each in metrics if each.samples])).decode()


def _box(status: Json) -> Iterator[Metric]:
    broker, door = status["broker"], status["door"]
    yield _gauge("up", "Whether the daemon runs.", status["state"] == "running")
    yield _gauge("status_timestamp_seconds", "When this status was taken.", _timestamp(status["time"]))
    yield _gauge("uptime_seconds", "For how long the daemon has run.", status["uptime_seconds"])
    yield _gauge("concerns", "How many things need attention.", len(status["concerns"]))
    yield _gauges(
        "concern", "What needs attention.", "code", {each["code"]: 1 for each in status["concerns"]}
    )
    yield _gauge("lockdown", "Whether the door or its site is locked down.", status["lockdown"])
    yield _gauge("lockout_remaining_seconds", "What is left of a lockout.", status["wait_seconds"])
    yield _gauge("door_open", "Whether the door's contact shows it open.", door and door == "open")
    yield _gauge("camera_ok", "Whether the camera works.", status["camera"]["state"] == "ok")
    yield _gauge("camera_frames_per_second", "The camera's frame rate.", status["camera"]["fps"])
    yield _gauge("lens_dirty", "Whether the lens needs cleaning.", status["lens_dirty"])
    yield _gauge("people", "How many people are enrolled.", status["people"])
    yield _gauge("broker_connected", "Whether the broker is reached.", broker and broker["connected"])
    yield _gauge("audit_backlog_records", "Audit records that wait for the broker.", status["audit_backlog"])
    yield _gauge("free_disk_bytes", "Free space on the store's disk.", status["free_disk_bytes"])
    yield _gauge("clock_trusted", "Whether the door trusts its clock.", status["clock_trusted"])
    yield _gauge("last_backup_timestamp_seconds", "The last backup.", _timestamp(status["last_backup"]))

    decisions = CounterMetricFamily("retinagate_decisions", "Decisions since the start.", labels=["outcome"])
    for outcome, count in status["counts"].items():
        decisions.add_metric([outcome], count)
    yield decisions
    latencies = {rank: ms and ms / 1000 for rank, ms in status["latency_ms"].items()}
    yield _gauges("decision_latency_seconds", "From frame to decision, of late.", "percentile", latencies)
    versions = GaugeMetricFamily("retinagate_build_info", "The versions.", labels=list(status["versions"]))
    versions.add_metric([str(each) for each in status["versions"].values()], 1)
    yield versions


def _site(site: Json, doors: Sequence[Json]) -> Iterator[Metric]:
    yield _gauge(
        "site_current", "Whether the box has the newest list.", site["state"] == "current" if site else None
    )
    yield _gauge("site_unread_seconds", "Running time without reading the list.", site.get("unread_seconds"))
    present = [door for door in doors if door["state"] not in ("invited", "left")]
    for name, meaning, values in (
        ("online", "Whether the station hears the door.", [door["online"] for door in present]),
        ("current", "Whether it has the newest list.", [door["state"] == "current" for door in present]),
        (
            "lacks_revocation",
            "Whether it has not confirmed a revocation or a lockdown.",
            [door["device_id"] in site["lack_revocation"] for door in present],
        ),
        ("uncollected_records", "Audit records still to collect.", [door["uncollected"] for door in present]),
    ):
        by_door = dict(zip((door["device_id"] for door in present), values, strict=True))
        yield _gauges(f"site_door_{name}", meaning, "door", by_door)


def _gauge(name: str, meaning: str, value: float | None) -> Metric:
    """What is not known has no sample."""
    return GaugeMetricFamily(f"retinagate_{name}", meaning, value)


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, float | None]) -> Metric:
    family = GaugeMetricFamily(f"retinagate_{name}", meaning, labels=[label])
    for key, value in values.items():
        if value is not None:
            family.add_metric([key], value)
    return family


def _timestamp(moment: str | None) -> float | None:
    return datetime.fromisoformat(moment).timestamp() if moment else None
