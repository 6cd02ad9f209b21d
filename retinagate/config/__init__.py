"""The TOML file that describes one box."""

from retinagate.config.loading import DEFAULT_CONFIG_FILE, find_config, load_config, parse_config
from retinagate.config.schema import (
    AccessConfig,
    CameraConfig,
    ClockConfig,
    Config,
    DoorConfig,
    InputLine,
    MqttConfig,
    OutputLine,
    RetentionConfig,
    TerminalConfig,
)
from retinagate.config.values import check_device_id

__all__ = [
    "DEFAULT_CONFIG_FILE",
    "AccessConfig",
    "CameraConfig",
    "ClockConfig",
    "Config",
    "DoorConfig",
    "InputLine",
    "MqttConfig",
    "OutputLine",
    "RetentionConfig",
    "TerminalConfig",
    "check_device_id",
    "find_config",
    "load_config",
    "parse_config",
]
