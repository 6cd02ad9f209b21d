"""Every key of the config, with its default and its limits."""

import ipaddress
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from retinagate.config.buses import BusConfig
from retinagate.config.camera import CameraConfig
from retinagate.config.values import AnyCase, DeviceId, FilePath, Section
from retinagate.recognition.rates import DEFAULT_FALSE_ACCEPT_RATE, check_false_accept_rate

SYSTEM_STATE_DIR = Path("/var/lib/retinagate")
SYSTEM_SOCKET = Path("/run/retinagate/control.sock")

Level = Annotated[Literal["high", "low"], AnyCase]
RequestName = Annotated[Literal["verify", "disable", "lockdown", "open"], AnyCase]


class AccessConfig(Section):
    mode: Annotated[Literal["identify", "verify"], AnyCase] = "identify"
    false_accept_rate: float = Field(default=DEFAULT_FALSE_ACCEPT_RATE, strict=True)

    @field_validator("false_accept_rate")
    @classmethod
    def _safe_rate(cls, rate: float) -> float:
        check_false_accept_rate(rate)
        return rate


class ClockConfig(Section):
    battery_backed: bool | None = None  # None asks the hardware clock
    synchronized_file: FilePath = Path("/run/systemd/timesync/synchronized")


class MqttConfig(Section):
    host: Annotated[str, AnyCase]
    port: int | None = Field(default=None, ge=1, le=65535, strict=True)
    tls: bool | None = None
    ca_file: FilePath | None = None
    cert_file: FilePath | None = None
    key_file: FilePath | None = None
    username: str | None = Field(default=None, min_length=1, max_length=256)
    password: SecretStr | None = Field(default=None, max_length=1024)
    password_file: FilePath | None = None
    keepalive_seconds: int = Field(default=10, ge=2, le=600, strict=True)
    discovery: bool = True
    discovery_prefix: str = Field(default="homeassistant", pattern=r"^[\w-]+(/[\w-]+)*$")
    requests: frozenset[RequestName] = frozenset()

    @field_validator("host")
    @classmethod
    def _bare_host(cls, host: str) -> str:
        if not re.fullmatch(r"[\w.-]+|[\da-f]*:[\da-f]*:[\da-f:.]*", host):
            raise ValueError("must be a host name or an address alone, with no scheme, user or port")
        return host

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.password and self.password_file:
            raise ValueError("give password or password_file, not both")
        if (self.password or self.password_file) and not self.username:
            raise ValueError("a password needs a username")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if self.tls is False and (self.ca_file or self.cert_file):
            raise ValueError("ca_file and cert_file have no effect with tls = false")
        return self

    @property
    def uses_tls(self) -> bool:
        if self.tls is not None:
            return self.tls
        return bool(self.ca_file or self.cert_file) or not self.is_local

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.uses_tls else 1883)

    @property
    def is_local(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


class OutputLine(Section):
    line: int = Field(ge=0, le=1023, strict=True)
    active: Level  # no default: a wrong guess would hold the door open


class InputLine(OutputLine):
    bias: Annotated[Literal["pull-up", "pull-down", "none"], AnyCase] = "pull-up"


class DoorConfig(Section):
    chip: str = Field(min_length=1)  # a label, or a path under /dev
    relay: OutputLine | None = None
    pulse_seconds: float = Field(default=3, ge=0.05, le=30, strict=True)
    contact: InputLine | None = None  # active while the door stands open
    held_open_seconds: float = Field(default=30, ge=1, le=3600, strict=True)
    exit_button: InputLine | None = None  # active while pressed
    exit_seconds: float = Field(default=10, ge=0.5, le=120, strict=True)
    green_led: OutputLine | None = None
    amber_led: OutputLine | None = None
    red_led: OutputLine | None = None
    buzzer: OutputLine | None = None
    fixation_lights: tuple[OutputLine, ...] = ()

    @field_validator("fixation_lights")
    @classmethod
    def _enough_to_follow(cls, lights: tuple[OutputLine, ...]) -> tuple[OutputLine, ...]:
        if len(lights) not in (0, 2, 3, 4):
            raise ValueError("the gaze challenge needs 2 to 4 lights")
        return lights

    @model_validator(mode="after")
    def _one_use_to_a_line(self) -> Self:
        used: dict[int, str] = {}
        for name, line in self.lines.items():
            if used.setdefault(line.line, name) != name:
                raise ValueError(f"{used[line.line]} and {name} both use line {line.line}")
        return self

    @property
    def lines(self) -> dict[str, OutputLine]:
        return {name: value for name, value in self if isinstance(value, OutputLine)} | self.fixation_lines

    @property
    def fixation_lines(self) -> dict[str, OutputLine]:
        return {f"fixation_lights.{number}": line for number, line in enumerate(self.fixation_lights)}

    @property
    def outputs(self) -> dict[str, OutputLine]:
        return {name: line for name, line in self.lines.items() if not isinstance(line, InputLine)}


class TerminalConfig(Section):
    services: frozenset[str] = frozenset()  # PAM services that may ask for an eye


class RetentionConfig(Section):
    audit_days: int = Field(default=365, ge=1, le=3650, strict=True)
    audit_records: int = Field(default=500_000, ge=100, le=10_000_000, strict=True)
    expired_days: int = Field(default=90, ge=1, le=3650, strict=True)  # after a person's last valid day


class Config(Section):
    device_id: DeviceId
    state_dir: FilePath = SYSTEM_STATE_DIR
    key_file: FilePath = Path("/etc/retinagate/key")
    control_socket: FilePath | None = None
    console_account: str = "retinagate-console"  # may sign operators in through the socket
    camera: CameraConfig
    access: AccessConfig = AccessConfig()
    clock: ClockConfig = ClockConfig()
    mqtt: MqttConfig | None = None
    door: DoorConfig | None = None
    panel: BusConfig | None = None
    card_reader: BusConfig | None = None
    terminal: TerminalConfig = TerminalConfig()
    retention: RetentionConfig = RetentionConfig()

    @model_validator(mode="after")
    def _lights_need_video(self) -> Self:
        if self.door and self.door.fixation_lights and self.camera.kind == "spool":
            raise ValueError("door.fixation_lights need a live camera, and camera.source is a spool")
        return self

    @model_validator(mode="after")
    def _two_buses(self) -> Self:
        for key in ("port", "key_file") if self.panel and self.card_reader else ():
            if getattr(self.panel, key) == getattr(self.card_reader, key):
                raise ValueError(f"panel and card_reader each need a {key} of their own")
        if self.key_file in [bus.key_file for bus in (self.panel, self.card_reader) if bus]:
            raise ValueError("a bus needs a key_file of its own: pairing would overwrite the store's key")
        return self

    @property
    def drives_a_lock(self) -> bool:
        return bool(self.panel or (self.door and self.door.relay))

    @property
    def socket_path(self) -> Path:
        """The system's socket lies outside the private state folder, so that a login can reach it."""
        if self.control_socket:
            return self.control_socket
        return SYSTEM_SOCKET if self.state_dir == SYSTEM_STATE_DIR else self.state_dir / "control.sock"
