"""The keys of `[camera]`."""

import re
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from retinagate.config.stream_url import PORTS, StreamUrl
from retinagate.config.values import FilePath, Section, anchored

ControlValue = bool | int | float | str

LONGEST_SHAPE = 4  # times as wide as high, or as high as wide
LIBCAMERA_ROW = 128  # px; rpicam-vid pads rows of other lengths, by an amount that depends on the board
# The options of rpicam-vid that shape the picture. Others could send it to a file or the network.
LIBCAMERA_CONTROLS = (
    *("shutter", "gain", "ev", "exposure", "metering", "framerate", "awb", "awbgains", "denoise"),
    *("brightness", "contrast", "saturation", "sharpness", "roi", "mode", "tuning_file"),
    *("autofocus_mode", "autofocus_range", "autofocus_speed", "autofocus_window", "lens_position"),
)


class Mounting(Section):
    """Applied in this order: aspect, rotate, mirror."""

    aspect: str | None = None
    rotate: int = Field(default=0, strict=True)
    mirror: bool = False

    @field_validator("rotate")
    @classmethod
    def _quarter_turns(cls, degrees: int) -> int:
        if degrees not in (0, 90, 180, 270):
            raise ValueError("must be 0, 90, 180 or 270 degrees, clockwise")
        return degrees

    @field_validator("aspect")
    @classmethod
    def _shape(cls, aspect: str | None) -> str | None:
        if aspect is None:
            return None
        found = re.fullmatch(r"\s*([1-9]\d{0,4}(?:\.\d+)?)\s*[:/x]\s*([1-9]\d{0,4}(?:\.\d+)?)\s*", aspect)
        if not found or not 1 / LONGEST_SHAPE <= float(found[1]) / float(found[2]) <= LONGEST_SHAPE:
            raise ValueError(
                f'must be width:height, such as "16:9", from 1:{LONGEST_SHAPE} to {LONGEST_SHAPE}:1'
            )
        return f"{found[1]}:{found[2]}"

    @property
    def ratio(self) -> float | None:
        if self.aspect is None:
            return None
        width, height = self.aspect.split(":")
        return float(width) / float(height)


class CameraConfig(Mounting):
    source: str = Field(repr=False)  # a URL may hold a password: show `label` instead
    width: int = Field(default=1280, ge=480, le=8192, strict=True)
    height: int = Field(default=960, ge=480, le=8192, strict=True)
    format: str = "MJPG"
    replay_fps: float = Field(default=10, gt=0.5, le=1000, strict=True)
    ca_file: FilePath | None = None
    controls: dict[str, ControlValue] = Field(default_factory=dict)

    @field_validator("format")
    @classmethod
    def _four_characters(cls, code: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9]{3,4}", code.strip()):
            raise ValueError("must be the code of a pixel format, such as MJPG, YUYV, GREY or Y16")
        return code.strip().upper().ljust(4)

    @field_validator("source")
    @classmethod
    def _normalise(cls, source: str, info: ValidationInfo) -> str:
        scheme, _, rest = source.strip().partition(":")
        scheme = scheme.lower()
        if source.startswith("/"):
            return str(anchored(Path(source), info))
        if scheme in ("spool", "replay") and rest.strip():
            return f"{scheme}:{anchored(Path(rest.strip()), info)}"
        if scheme == "libcamera" and re.fullmatch(r"\s*[0-9]{1,2}", rest):
            return f"{scheme}:{int(rest)}"
        if scheme in PORTS and rest.startswith("//"):
            if re.search(r"\s", rest):
                raise ValueError("must hold no spaces; write one in a password as %20")
            StreamUrl.parse(f"{scheme}:{rest}")
            return f"{scheme}:{rest}"
        raise ValueError(
            "must be /dev/..., libcamera:NUMBER, rtsp://..., http://..., spool:FOLDER or replay:PATH"
        )

    @field_validator("controls", mode="before")
    @classmethod
    def _named_values(cls, table: Any) -> dict[str, ControlValue]:
        if not isinstance(table, dict):
            raise ValueError("must be a table: [camera.controls]")
        controls = {}
        for key, value in table.items():
            name = key.lower().replace("-", "_")
            if not re.fullmatch(r"[a-z0-9_]+", name) or name in controls:
                raise ValueError(
                    f"{key!r} is given twice, or is no name as `retinagate camera list` shows them"
                )
            if not isinstance(value, ControlValue) or not str(value).isprintable():
                raise ValueError(f"{name} must be a number, true, false or a word in quotes")
            controls[name] = value
        return controls

    @model_validator(mode="after")
    def _fits_the_source(self) -> Self:
        if self.ca_file and not (self.kind == "stream" and self.url.uses_tls):
            raise ValueError("ca_file has no effect unless the source is https:// or rtsps://")
        if self.controls and self.kind not in ("device", "libcamera"):
            raise ValueError("controls have no effect unless the source is /dev/... or libcamera:NUMBER")
        if self.kind == "libcamera":
            if self.width % LIBCAMERA_ROW or self.height % 2:
                raise ValueError(
                    f"libcamera needs a width that is a multiple of {LIBCAMERA_ROW}, and an even height"
                )
            if unknown := sorted(self.controls.keys() - LIBCAMERA_CONTROLS):
                raise ValueError(
                    f"libcamera has no control {unknown[0]}; it has {', '.join(LIBCAMERA_CONTROLS)}"
                )
        return self

    @property
    def kind(self) -> Literal["device", "libcamera", "stream", "spool", "replay"]:
        scheme = self.source.partition(":")[0]
        match scheme:
            case "libcamera" | "spool" | "replay":
                return scheme
        return "stream" if scheme in PORTS else "device"

    @property
    def is_live(self) -> bool:
        return self.kind not in ("spool", "replay")

    @property
    def mounting(self) -> Mounting:
        return Mounting(aspect=self.aspect, rotate=self.rotate, mirror=self.mirror)

    @property
    def path(self) -> Path:
        """The device, folder or file; a stream has none."""
        return Path(self.source if self.kind == "device" else self.source.partition(":")[2])

    @property
    def url(self) -> StreamUrl:
        """Only a stream has one."""
        return StreamUrl.parse(self.source)

    @property
    def label(self) -> str:
        """The source without secrets. Cameras also take those in a URL's path and query."""
        return self.url.label if self.kind == "stream" else self.source
