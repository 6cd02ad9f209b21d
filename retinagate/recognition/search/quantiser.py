"""Turns keypoints into the short codes that the search index holds: a Hamming embedding."""

import hashlib
import io
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from retinagate.recognition.matching.keypoints import CELL, COUNT, Keypoints, unit_rows
from retinagate.recognition.picture.images import Array

WIDE_CELL = 9.0  # px
BITS = 128


def describe_widely(keypoints: Keypoints, tilt: float = 0, count: int = COUNT) -> Array:
    """Among millions, a point needs more of its surroundings than within one pair."""
    return np.hstack([keypoints.describe(cell, tilt, count) for cell in (CELL, WIDE_CELL)])


@dataclass(frozen=True, eq=False)
class Quantiser:
    mean: Array
    projection: Array  # keeps what two captures of one point share, the most reliable axes first
    centres: Array  # a unit row to each of the index's lists, over the first few axes
    planes: Array  # a bit tells on which side of a plane a point lies
    middles: Array  # where each plane cuts each list

    @classmethod
    def from_bytes(cls, data: bytes) -> "Quantiser":
        with np.load(io.BytesIO(data)) as arrays:
            return cls(**{name: arrays[name].astype(np.float32) for name in arrays})

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        np.savez(file, **{name: getattr(self, name).astype(np.float16) for name in self.__dataclass_fields__})
        return file.getvalue()

    @cached_property
    def tag(self) -> bytes:
        """Marks stored codes, so that those of another quantiser are made anew rather than misread."""
        return hashlib.sha256(self.to_bytes()).digest()[:8]

    def encode(self, descriptors: Array, lists: int) -> tuple[Array, Array]:
        """For each point, its nearest `lists` lists, and its code in each of them."""
        vectors = unit_rows((descriptors - self.mean) @ self.projection)
        nearest = _highest(vectors[:, : self.centres.shape[1]] @ self.centres.T, lists)
        return nearest, np.packbits((vectors @ self.planes)[:, None] > self.middles[nearest], axis=-1)


def _highest(likeness: Array, count: int) -> Array:
    """Each row's best columns, the best first. On so few rows, `faiss.knn` is four times slower."""
    rows, best = np.arange(len(likeness)), np.empty((len(likeness), count), np.int64)
    for rank in range(count):
        best[:, rank] = likeness.argmax(1)
        likeness[rows, best[:, rank]] = -np.inf
    return best
