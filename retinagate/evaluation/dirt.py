"""Simulated dirt on a camera's optics: one pattern, laid over every picture that the camera takes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from retinagate.recognition.picture.images import Array

SIDE = 1024  # px of the drawn pattern, which is stretched over the frame
LEVELS = ("light", "medium", "heavy")


@dataclass(frozen=True)
class Dirt:
    kind: str  # a key of KINDS
    level: int  # an index of LEVELS
    seed: int

    def __call__(self, image: Array) -> Array:
        cover = _cover(self, image.shape)
        if KINDS[self.kind][1]:
            return cv2.add(image, cv2.multiply(255 - image, cover, scale=1 / 255))
        return cv2.multiply(image, 255 - cover, scale=1 / 255)


@lru_cache(maxsize=4)
def _cover(dirt: Dirt, shape: tuple[int, ...]) -> Array:
    pattern = np.zeros((SIDE, SIDE), np.uint8)
    KINDS[dirt.kind][0](pattern, dirt.level, np.random.default_rng(dirt.seed))
    cover = cv2.resize(pattern, shape[1::-1])
    return cv2.merge([cover] * 3) if len(shape) == 3 else cover


def _specks(pattern: Array, level: int, rng: np.random.Generator) -> None:
    for x, y in rng.integers(60, SIDE - 60, ((15, 45, 150)[level], 2)).tolist():
        cv2.circle(pattern, (x, y), int(rng.integers(3, 15)), (rng.uniform(50, 150),), cv2.FILLED)
    cv2.GaussianBlur(pattern, (0, 0), rng.uniform(1.5, 4), pattern)


def _film(pattern: Array, level: int, rng: np.random.Generator) -> None:
    """A faint grain over the whole frame: a film of fine dust, or a sensor's fixed noise."""
    grain = cv2.GaussianBlur(rng.standard_normal(pattern.shape, np.float32), (0, 0), rng.uniform(2.5, 5))
    pattern[:] = (grain / grain.std() + 1).clip(0) * (3, 7, 14)[level]


def _lines(pattern: Array, rng: np.random.Generator, count: int, curl: float, steps: tuple[int, int]) -> None:
    for _ in range(count):
        length = int(rng.integers(*steps))
        turns = np.convolve(rng.normal(0, curl, length + 7), np.ones(8) / 8, "valid")
        path = np.cumsum(10 * np.exp(1j * (rng.uniform(0, 2 * np.pi) + turns.cumsum())))
        path += complex(*rng.uniform(0.15 * SIDE, 0.85 * SIDE, 2)) - path.mean()
        points = np.column_stack([path.real, path.imag]).astype(np.int32)
        cv2.polylines(pattern, [points], False, (rng.uniform(60, 150),), int(rng.integers(2, 6)), cv2.LINE_AA)
    cv2.GaussianBlur(pattern, (0, 0), rng.uniform(0.8, 2), pattern)


def _fibres(pattern: Array, level: int, rng: np.random.Generator) -> None:
    _lines(pattern, rng, (3, 7, 16)[level], curl=0.15, steps=(20, 70))


def _grime(pattern: Array, level: int, rng: np.random.Generator) -> None:
    """Fibres in a film: the fibres pass for a vessel tree, and the film for the fine vessels between."""
    fibres = np.zeros_like(pattern)
    _fibres(fibres, level, rng)
    _film(pattern, level, rng)
    np.maximum(pattern, fibres, out=pattern)


def _scratches(pattern: Array, level: int, rng: np.random.Generator) -> None:
    _lines(pattern, rng, (1, 2, 5)[level], curl=0.005, steps=(60, 100))


def _ring(pattern: Array, level: int, rng: np.random.Generator) -> None:
    x, y = rng.integers(int(0.45 * SIDE), int(0.55 * SIDE), 2).tolist()
    cv2.circle(pattern, (x, y), int(rng.integers(150, 380)), ((50, 100, 170)[level],), (14, 24, 40)[level])
    cv2.GaussianBlur(pattern, (0, 0), rng.uniform(3, 9), pattern)


def _caption(pattern: Array, level: int, rng: np.random.Generator) -> None:
    for line in range((1, 2, 4)[level]):
        text = "".join(rng.choice(list("ABCDEFGHKMNRSTW0123456789 -:"), 24))
        cv2.putText(pattern, text, (150, 820 - 70 * line), cv2.FONT_HERSHEY_SIMPLEX, 1.5, (255,), 3)


# Each kind's drawing, and whether it adds light.
KINDS: dict[str, tuple[Callable[[Array, int, np.random.Generator], None], bool]] = {
    "bright specks": (_specks, True),
    "dark specks": (_specks, False),
    "dust film": (_film, False),
    "fibres": (_fibres, False),
    "bright scratch": (_scratches, True),
    "dark scratch": (_scratches, False),
    "glare ring": (_ring, True),
    "caption": (_caption, True),
    "fibres in a film": (_grime, False),
}
