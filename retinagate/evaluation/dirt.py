"""Simulated dirt on a camera's optics: one pattern, laid over every picture that the camera takes."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

import cv2
import numpy as np

from retinagate.evaluation import dirt_patterns as patterns
from retinagate.recognition.picture.images import Array, thumbnail

LEVELS = ("light", "medium", "heavy")
DRIFT = 0.04  # of moving dirt, so that two pictures differ by up to 8 % of the frame


class DirtKind(NamedTuple):
    draw: Callable[[Array, int, np.random.Generator], None]
    # The networks learn from dirt much like the "trained" kinds. The LDA also sees the "held out" ones.
    # The "unseen" ones are only for final figures.
    use: Literal["trained", "held out", "unseen"]
    bright: bool = False


KINDS = {
    "bright specks": DirtKind(patterns.specks, "trained", bright=True),
    "dark specks": DirtKind(patterns.specks, "trained"),
    "dust film": DirtKind(patterns.film, "trained"),
    "fibres": DirtKind(patterns.fibres, "trained"),
    "bright scratch": DirtKind(patterns.scratches, "trained", bright=True),
    "dark scratch": DirtKind(patterns.scratches, "trained"),
    "glare ring": DirtKind(patterns.ring, "trained", bright=True),
    "caption": DirtKind(patterns.caption, "trained", bright=True),
    "fibres in a film": DirtKind(patterns.grime, "trained"),
    "long fibres": DirtKind(patterns.long_fibres, "trained"),
    "cloth arcs": DirtKind(patterns.cloth_arcs, "trained"),
    "cracks": DirtKind(patterns.cracks, "trained"),
    "eyelashes": DirtKind(patterns.eyelashes, "held out"),
    "fingerprint": DirtKind(patterns.fingerprint, "held out"),
    "fungus": DirtKind(patterns.fungus, "unseen"),
    "crazing": DirtKind(patterns.crazing, "trained"),
    "tide marks": DirtKind(patterns.tide_marks, "unseen"),
    "lint": DirtKind(patterns.lint, "unseen"),
    "frost": DirtKind(patterns.frost, "unseen", bright=True),
    "gauze": DirtKind(patterns.gauze, "trained"),
    "sensor stripes": DirtKind(patterns.sensor_stripes, "trained"),
    "honeycomb": DirtKind(patterns.honeycomb, "trained"),
    "cobweb": DirtKind(patterns.cobweb, "unseen"),
    "scribbles": DirtKind(patterns.scribbles, "unseen"),
    "leaf skeleton": DirtKind(patterns.leaf_skeleton, "unseen"),
    "drips": DirtKind(patterns.drips, "unseen"),
    "ferns": DirtKind(patterns.ferns, "unseen"),
    "scales": DirtKind(patterns.scales, "unseen"),
}
FITTED_KINDS = [name for name, kind in KINDS.items() if kind.use in ("trained", "held out")]


@dataclass(frozen=True)
class Dirt:
    kind: str  # a key of KINDS
    level: int  # an index of LEVELS
    seed: int
    drift: float = 0  # share of the frame by which the pattern shifts each way, as on a loose cover

    def __call__(self, image: Array) -> Array:
        cover = _cover(self, image.shape)
        if self.drift:
            rng = np.random.default_rng([self.seed, zlib.crc32(thumbnail(image, 32).tobytes())])
            shift = rng.uniform(-self.drift, self.drift, 2) * image.shape[:2]
            cover = np.roll(cover, shift.astype(int), (0, 1))
        if KINDS[self.kind].bright:
            return cv2.add(image, cv2.multiply(255 - image, cover, scale=1 / 255))
        return cv2.multiply(image, 255 - cover, scale=1 / 255)


@lru_cache(maxsize=4)
def _cover(dirt: Dirt, shape: tuple[int, ...]) -> Array:
    cover = cv2.resize(_pattern(dirt.kind, dirt.level, dirt.seed), shape[1::-1])
    return cv2.merge([cover] * 3) if len(shape) == 3 else cover


@lru_cache(maxsize=4)
def _pattern(kind: str, level: int, seed: int) -> Array:
    pattern = np.zeros((patterns.SIDE, patterns.SIDE), np.uint8)
    KINDS[kind].draw(pattern, level, np.random.default_rng(seed))
    return pattern
