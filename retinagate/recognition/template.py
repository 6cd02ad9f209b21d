"""What is kept of an eye: its vessel map, tree and field. Keypoints are derived, so they can improve."""

import struct
import zlib
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from retinagate.errors import DamagedTemplate
from retinagate.recognition.matching.keypoints import Keypoints, find_keypoints
from retinagate.recognition.vessels.vessel_map import SIDE, TOP_LEVEL, VesselMap

FORMAT = 1
_MAGIC = b"RGT"
_HEADER = struct.Struct("<3sB5d")  # magic, format, clarity, placement; then the pixels, deflated
_TREE, _FIELD = 4, 5  # bits of a pixel, above the map's four


@dataclass(frozen=True)
class Template:
    pixels: bytes = field(repr=False)  # a byte to a pixel, row by row
    clarity: float
    placement: tuple[float, ...]  # the map's left, top, width and height, as shares of the camera's frame

    @classmethod
    def of(cls, vessels: VesselMap, clarity: float, placement: tuple[float, ...]) -> "Template":
        pixels = vessels.levels | vessels.tree << _TREE | vessels.field << _FIELD
        return cls(pixels.tobytes(), clarity, placement)

    @cached_property
    def vessels(self) -> VesselMap:
        plane = np.frombuffer(self.pixels, np.uint8).reshape(SIDE, SIDE)
        return VesselMap(plane & TOP_LEVEL, plane >> _TREE & 1, plane >> _FIELD & 1)

    @cached_property
    def keypoints(self) -> Keypoints:
        return find_keypoints(self.vessels.filled)

    def to_bytes(self) -> bytes:
        deflate = zlib.compressobj(strategy=zlib.Z_RLE)
        header = _HEADER.pack(_MAGIC, FORMAT, self.clarity, *self.placement)
        return header + deflate.compress(self.pixels) + deflate.flush()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Template":
        if len(data) < _HEADER.size or not data.startswith(_MAGIC):
            raise DamagedTemplate("This is not a template.")
        _, version, clarity, *placement = _HEADER.unpack_from(data)
        if version != FORMAT:
            raise DamagedTemplate(f"The template has format {version}; this version reads {FORMAT}. Upgrade.")
        inflate = zlib.decompressobj()
        try:
            pixels = inflate.decompress(data[_HEADER.size :], SIDE * SIDE + 1)
        except zlib.error as error:
            raise DamagedTemplate("The template is damaged.") from error
        whole = len(pixels) == SIDE * SIDE and inflate.eof and not inflate.unused_data
        plausible = all(abs(value) < 1e3 for value in (clarity, *placement)) and min(placement[2:]) > 1e-3
        if not (whole and plausible):
            raise DamagedTemplate("The template is damaged.")
        return cls(pixels, clarity, tuple(placement))


def require_templates(*given: object) -> None:
    for one in given:
        if not isinstance(one, Template):
            raise TypeError(f"Expected a Template, not {type(one).__name__}: call retinagate.extract first.")
