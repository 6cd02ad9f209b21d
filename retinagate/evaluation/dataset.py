"""A folder of <person>/<eye>/<capture>, or of several such sets, and the pairs that it makes."""

import itertools
import random
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from retinagate.errors import UsageError
from retinagate.recognition.picture.images import IMAGE_SUFFIXES

Pair = tuple[int, int]  # places in a list of captures


@dataclass(frozen=True, order=True)
class CaptureFile:
    path: Path

    @property
    def eye(self) -> Path:
        return self.path.parent

    @property
    def person(self) -> Path:
        return self.path.parents[1]

    @property
    def set(self) -> Path:
        return self.path.parents[2]


def image_files(folder: Path) -> list[Path]:
    return [path for path in _files(folder) if path.suffix.lower() in IMAGE_SUFFIXES]


def unsupported_files(folder: Path) -> list[Path]:
    """Those that lie deep enough to be meant as captures."""
    others = (path for path in _files(folder) if path.suffix.lower() not in IMAGE_SUFFIXES)
    return [path for path in others if len(path.relative_to(folder).parts) >= 3]


def _files(folder: Path) -> list[Path]:
    """Hidden files, such as the ._ copies that macOS leaves, are passed over."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder.")
    return sorted(
        path
        for pattern in ("*", "*/*", "*/*/*", "*/*/*/*", "*/*/*/*/*")  # unlike rglob, these follow links
        for path in folder.glob(pattern)
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def find_captures(folder: Path) -> list[CaptureFile]:
    paths = image_files(folder)
    if not paths:
        raise UsageError(f"{folder} holds no images. Lay them out as <person>/<eye>/<capture>.")
    depths = {path: len(path.relative_to(folder).parts) for path in paths}
    deepest = max(3, *depths.values())
    for path, depth in depths.items():
        if depth != deepest:
            raise UsageError(
                f"{path} is not where a capture belongs. Lay them out as <person>/<eye>/<capture>."
            )
    return [CaptureFile(path) for path in paths]


def by_eye(captures: Sequence[CaptureFile]) -> list[list[CaptureFile]]:
    return [list(group) for _, group in itertools.groupby(sorted(captures), lambda capture: capture.eye)]


def is_held_out(capture: CaptureFile) -> bool:
    """A fifth of the people, whom the networks never see. Choices in the design are made on them."""
    return zlib.crc32(f"{capture.set.name}/{capture.person.name}".encode(errors="replace")) % 5 == 0


def genuine_pairs(captures: Sequence[CaptureFile]) -> list[Pair]:
    eyes: dict[Path, list[int]] = {}
    for place, capture in enumerate(captures):
        eyes.setdefault(capture.eye, []).append(place)
    return [pair for places in eyes.values() for pair in itertools.combinations(places, 2)]


def impostor_pairs(captures: Sequence[CaptureFile], limit: int | None = None, seed: int = 0) -> list[Pair]:
    """Captures of two people: all, or about `limit`, with each capture in as many.

    The captures are shuffled into a ring and each meets its next few, so neighbouring pairs share captures.
    """
    count = len(captures)
    ring = random.Random(seed).sample(range(count), count)
    people = [str(capture.person) for capture in captures]
    reach = count // 2 if limit is None else min(count // 2, -(-limit // count))
    return [
        (a, b)
        for at, a in enumerate(ring)
        for step in range(1, reach + 1)
        if people[a] != people[b := ring[(at + step) % count]] and (2 * step < count or at < step)
    ]
