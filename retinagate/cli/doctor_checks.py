"""What `doctor` checks. Each check returns its good news, or raises."""

import os
import pwd
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

from retinagate.cli.connection import ask
from retinagate.cli.doctor_buses import try_bus
from retinagate.config.buses import BusConfig
from retinagate.config.loading import load_config
from retinagate.config.schema import Config
from retinagate.control.calls.health import NO_BADGE, RULES_DAMAGED
from retinagate.control.client import NoDaemon, call_daemon
from retinagate.control.concerns import SITE_TROUBLE, Problem, of_site, problems
from retinagate.errors import RetinagateError
from retinagate.hardware.camera.sources import started_camera
from retinagate.hardware.clock import ClockSignals
from retinagate.mqtt.connection import Connection
from retinagate.recognition.model import shipped_model
from retinagate.storage.keys import key_source, read_key

DAEMON_WAIT = 10.0  # s

Result = Literal["ok", "warning", "failed", "skipped"]


@dataclass(frozen=True)
class CheckResult:
    check: str
    result: Result
    detail: str
    remedy: str | None = None


class Caveat(RetinagateError):
    """The door works, but not as well as it should."""

    def __init__(self, detail: str, remedy: str) -> None:
        super().__init__(detail)
        self.remedy = remedy


def examine(path: Path) -> Iterator[CheckResult]:
    try:
        config = load_config(path)
    except RetinagateError as error:
        yield CheckResult(
            "config", "failed", str(error), "Correct the file; docs/configuration.md lists every key."
        )
        return
    box = Checks(path, config)
    checks: dict[str, tuple[Callable[[], str | None], str]] = {
        "config": (box.config_file, "Let the daemon's user read it: chgrp retinagate FILE; chmod 640 FILE."),
        "daemon": (box.daemon, "Read `journalctl -u retinagate`, then restart it."),
        "key": (box.key, "Put back the store's own key, with mode 600. On a new box, run `retinagate init`."),
        "store": (box.store, "Do as the message says; docs/data.md covers backups and damaged records."),
        "model": (box.model, "Install retinagate again."),
        "camera": (box.camera, "Check its cable, and camera.source against `retinagate camera list`."),
        "relay": (box.relay, "Check [door] against the wiring, and that the udev rule is installed."),
        "clock": (box.clock, "Check the [clock] section."),
        "broker": (box.broker, "Check [mqtt] against the broker's set-up. The door decides without it."),
    }
    for name, (check, remedy) in checks.items():
        yield _run(name, check, remedy)
    for name, label in (("panel", "panel"), ("card_reader", "reader")):
        if getattr(config, name):
            yield _run(label, partial(box.bus, name), "docs/panel.md goes through each state of a bus.")
    if box.place_in_site:
        yield _run("site", box.site, "Do as `site status` says; docs/site.md has the steps.")


def _run(name: str, check: Callable[[], str | None], remedy: str) -> CheckResult:
    try:
        news = check()
    except Caveat as caveat:
        return CheckResult(name, "warning", str(caveat), caveat.remedy)
    except (RetinagateError, OSError) as error:
        return CheckResult(name, "failed", str(error), remedy)
    return CheckResult(name, "ok", news) if news else CheckResult(name, "skipped", "None is configured.")


class Checks:
    def __init__(self, path: Path, config: Config) -> None:
        self._path, self._config = path, config
        self._status: dict[str, Any] | None = None  # of a running daemon, which holds the devices
        self._clock_trusted: bool | None = None
        self.place_in_site: dict[str, Any] | None = None  # known once the store has been checked

    def config_file(self) -> str:
        with self._as_daemon():
            load_config(self._path)
        camera, mqtt = self._config.camera, self._config.mqtt
        has_secret = (mqtt and mqtt.password) or "@" in camera.source or "?" in camera.source
        if has_secret and self._path.stat().st_mode & stat.S_IROTH:
            raise Caveat(f"{self._path} holds a password, and anyone may read it.", f"chmod o-r {self._path}")
        if self._config.terminal.services and self._config.drives_a_lock:
            raise Caveat(
                "This box drives a relay or reports to a panel, so it serves no logins.",
                "Remove [terminal], and the helper's line from /etc/pam.d.",
            )
        return f"{self._path}, for the door {self._config.device_id}."

    def daemon(self) -> str:
        try:
            self._status = status = call_daemon(
                self._config.socket_path, "health.status", timeout=DAEMON_WAIT
            )
        except NoDaemon:
            raise Caveat("It is not running.", "systemctl start retinagate") from None
        if self._path.stat().st_mtime > time.time() - (status["uptime_seconds"] or 0) + 1:
            raise Caveat("The config was changed after it started.", "systemctl restart retinagate")
        if status["site"] and status["site"]["lockdown"]:
            raise Caveat("The site is locked down.", "retinagate site lockdown off, at the station")
        if status["lockdown"]:
            raise Caveat("The door is locked down.", "retinagate door lockdown off")
        return f"It is {status['state']}."

    def key(self) -> str:
        path = key_source(self._config.key_file)
        if self._status and not path.exists():
            return f"The daemon has it, though {path} is absent. Unless it is a credential, back up now."
        read_key(path)
        if path == self._config.key_file and path.stat().st_mode & 0o077:
            raise RetinagateError(f"{path} is open to other users.")
        return f"{path}, private."

    def store(self) -> str:
        report = ask("health.check_store")
        self._clock_trusted, self.place_in_site = report["clock_trusted"], report["site"]
        if report["damaged"]:
            raise RetinagateError(
                f"Damaged records: {', '.join(report['damaged'])}. Remove and enrol them again."
            )
        if report["rules_damaged"]:
            raise RetinagateError(RULES_DAMAGED)
        if report["audit_problem"]:
            raise RetinagateError(
                f"The audit trail is broken: {report['audit_problem']}. The file was edited, or the disk is "
                f"failing. Copy {self._config.state_dir} as evidence, then restore a backup."
            )
        with self._as_daemon():
            for path in (self._config.state_dir, *self._config.state_dir.glob("store.db*")):
                if not os.access(path, os.R_OK | os.W_OK, effective_ids=True):
                    raise RetinagateError(f"The daemon's user cannot write {path}. Give it back with chown.")
        remedies = {}
        if names := ask("eyes.with_too_many"):
            remedies[f"More than two eyes are enrolled as: {', '.join(names)}."] = (
                "Enrol each again with --replace, and anyone else under a name of their own."
            )
        if groups := report["groups_in_conflict"]:
            remedies[f"Two histories of the site changed these groups: {', '.join(groups)}."] = (
                "See `groups list`, and set each again at the station."
            )
        if ambiguous := report["ambiguous_schedules"]:
            weeks = " ".join(f"{name}: {week}." for name, week in ambiguous.items())
            remedies[f"These schedules may admit at other hours than were meant. {weeks}"] = (
                "Write each schedule again with `users set NAME --schedule`."
            )
        if remedies:
            raise Caveat(" ".join(remedies), " ".join(remedies.values()))
        return f"The key opens it, and it can be written. People: {report['people']}, all intact."

    def model(self) -> str:
        return f"Version {shipped_model().version}, fits the extractor."

    def camera(self) -> str:
        label = self._config.camera.label
        if self._status:
            seen = self._status["camera"]
            if seen["state"] not in ("ok", "ended"):
                raise RetinagateError(
                    next(iter(self._status["problems"]), f"Camera {label}: {seen['state']}")
                )
            if self._status["lens_dirty"]:
                raise Caveat("The lens looks dirty.", "Clean it.")
            return f"{label}, in the daemon's use."
        with self._as_daemon(), started_camera(self._config.camera) as camera:
            while camera.health().state == "starting":  # it ends in a picture or a fault
                time.sleep(0.05)
            if problem := camera.health().problem:
                raise RetinagateError(problem)
        return f"{label} works. Aim it with `retinagate camera check`."

    def relay(self) -> str | None:
        if not (door := self._config.door):
            return None
        from retinagate.hardware.gpio.chip import check_lines, find_chip

        with self._as_daemon():
            check_lines(chip := find_chip(door.chip), {name: line.line for name, line in door.lines.items()})
        return f"{chip} has the lines of {', '.join(door.lines)}. Try them with `retinagate door open`."

    def bus(self, name: str) -> str:
        config: BusConfig = getattr(self._config, name)
        if self._status is None:
            with self._as_daemon():
                seen = try_bus(self._config, name)
        elif not (seen := self._status.get(name, {})):
            raise Caveat(f"The daemon was started without [{name}].", "systemctl restart retinagate")
        if seen["state"] != "secure" or seen["problem"]:
            raise RetinagateError(seen.get("problem") or "The daemon has not opened it yet.")
        if config.key_file.stat().st_mode & stat.S_IRWXO:
            raise RetinagateError(f"{config.key_file} is open to other users. Run chmod o= on it.")
        if seen.get("without_badge"):
            raise Caveat(NO_BADGE.format(seen["without_badge"]), "Give each a badge with `users set`.")
        if seen.get("unreadable"):
            raise Caveat(
                f"Cards that were not {config.format}: {seen['unreadable']}.", f"Check {name}.format."
            )
        news = f"{config.port}, address {config.address}: the channel is secure. Cards are {config.format}."
        return news + " An eye alone still opens." * (
            name == "card_reader" and self._config.access.mode != "verify"
        )

    def clock(self) -> str:
        signals = ClockSignals(self._config.clock)
        source = "Synchronised." if signals.synchronized() else signals.battery_backed() and "Battery-backed."
        if source and self._clock_trusted is not False:
            return source
        cause = "It is behind the audit trail" if source else "It is not synchronised"
        raise Caveat(
            f"{cause}, so people with dates or a schedule are denied.",
            "Run `timedatectl set-ntp true`, or fit a battery-backed clock and set it.",
        )

    def broker(self) -> str | None:
        if not (mqtt := self._config.mqtt):
            return None
        client_id = f"retinagate-{self._config.device_id}-doctor"  # the daemon's own would throw it out
        with self._as_daemon(), closing(Connection(mqtt, client_id)) as connection:
            connection.open()
        (host, port), device_id = mqtt.address, self._config.device_id
        news = f"{host}:{port} lets us in{', over TLS' if mqtt.uses_tls else ''}."
        remedies = {}
        if not (mqtt.uses_tls or mqtt.is_local):
            remedies["Without TLS, the network can read and forge decisions."] = (
                "Give the broker TLS, as docs/mqtt.md shows."
            )
        if mqtt.username not in (None, device_id):  # MQTT 3.1.1 acknowledges what an ACL discards
            remedies[
                f"The username is not the device_id, {device_id}: under the shipped ACL the broker "
                "silently discards this door's decisions, and its audit records wait."
            ] = f"Use the account {device_id}. With another ACL or none, see that `monitor` shows this door."
        if remedies:
            raise Caveat(" ".join([news, *remedies]), " ".join(remedies.values()))
        return news

    def site(self) -> str:
        assert self.place_in_site
        site = self.place_in_site
        role, state = site["role"], site["state"]
        if state in ("expelled", "renamed", "stuck", "cut_off"):
            raise RetinagateError(SITE_TROUBLE[state])
        if site["problem"]:
            raise RetinagateError(
                f"{site['problem']} Until then no revocation travels to or from this {role}."
            )
        if state in SITE_TROUBLE:
            raise Caveat(SITE_TROUBLE[state], "Run the daemons of station and doors on the same broker.")
        found = of_site(site)
        if lacking := found[Problem.LACKS_REVOCATION]:
            raise RetinagateError(f"{lacking} {Problem.LACKS_REVOCATION.remedy}")
        if others := problems(found):
            raise Caveat(" ".join(each.text for each in others), " ".join(each.remedy for each in others))
        if state == "behind" and not site["missing"]:
            raise Caveat(
                f"This {role} cannot tell that it has the newest list.", "Run its daemon, and the station's."
            )
        if state == "behind":
            raise Caveat(f"Records that this {role} lacks: {site['missing']}.", "Connect station and doors.")
        return f"This {role} is {state}."

    @contextmanager
    def _as_daemon(self) -> Iterator[None]:
        """Root may open anything, and so would miss what the daemon may not."""
        user = None
        with suppress(OSError, KeyError):
            user = pwd.getpwuid(self._config.state_dir.stat().st_uid)
        if os.geteuid() != 0 or user is None or user.pw_uid == 0:
            yield
            return
        group, groups = os.getegid(), os.getgroups()
        os.initgroups(user.pw_name, user.pw_gid)
        os.setegid(user.pw_gid)
        os.seteuid(user.pw_uid)
        try:
            yield
        finally:
            os.seteuid(0)
            os.setegid(group)
            os.setgroups(groups)
