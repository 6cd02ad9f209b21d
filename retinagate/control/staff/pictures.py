"""Turns each person's folder of pictures into captures, on all cores.

It runs in the caller's process, which may read the folder and whose work does not slow the door.
"""

import multiprocessing
import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from retinagate.access.enrolment import MAX_CAPTURES, MAX_EYES, group_by_eye
from retinagate.access.person import Capture, name_key, number_key
from retinagate.errors import UnusableImage, UsageError, failing_as

_AHEAD = 8  # people for each core, so that no core waits for the store
_NOT_PICTURES = ("thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class Prepared:
    captures: list[Capture] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # each picture that was not used, and why
    refusal: str | None = None


class Folders:
    """FOLDER/<number or name>/, in any letter case and with or without leading zeros."""

    def __init__(self, folder: Path) -> None:
        self._by_key: dict[str, list[Path]] = {}
        with failing_as(UsageError, f"Cannot read the folder {folder}"):
            for each in sorted(folder.iterdir()):
                if each.is_dir() and not each.name.startswith("."):
                    self._by_key.setdefault(number_key(each.name), []).append(each)

    def of(self, person: dict[str, Any]) -> Path | str:
        """The folder, or why there is none. `person` is a row of the call `staff.load`."""
        found = self._by_key.get(number_key(person["number"] or ""))
        if not found and (found := self._by_key.get(number_key(person["name"]))) and person["has_namesake"]:
            return f"the folder {found[0].name} could be a namesake's; name it by their number"
        if not found:
            return "no folder has their number or name"
        return found[0] if len(found) == 1 else f"the folders {found[0].name} and {found[1].name} both fit"

    def unclaimed(self, people: Sequence[dict[str, Any]]) -> list[str]:
        keys = {number_key(text) for each in people for text in (each["name"], each["number"] or "")}
        return [each.name for key, found in self._by_key.items() if key not in keys for each in found]


def prepare_all(folders: Sequence[Path], lens_pattern: dict[str, Any] | None) -> Iterator[Prepared]:
    """In the order given. `lens_pattern` is the result of the call `staff.lens_pattern`."""
    from retinagate.recognition.runtime import warm_up  # a list without pictures loads no imaging library

    cores = max(1, min(len(os.sched_getaffinity(0)), len(folders)))
    pool = ProcessPoolExecutor(cores, multiprocessing.get_context("spawn"), warm_up)
    running: deque[Future[Prepared]] = deque()
    try:
        for folder in folders:
            running.append(pool.submit(prepare, folder, lens_pattern))
            if len(running) > _AHEAD * cores:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def prepare(folder: Path, lens_pattern: dict[str, Any] | None) -> Prepared:
    from retinagate.control.enrolling import dated, shot_of
    from retinagate.door.matcher import same_eye
    from retinagate.recognition.lens import Lens, LensPattern
    from retinagate.recognition.picture.images import read_image

    try:
        files = [each for each in sorted(folder.iterdir()) if _is_picture(each)]
    except OSError as error:
        return Prepared(refusal=f"their folder cannot be read: {error.strerror}")
    if not 1 <= len(files) <= MAX_CAPTURES:
        return Prepared(refusal=f"their folder has {len(files)} pictures, and must have 1 to {MAX_CAPTURES}")
    shots, left_out = {}, []
    lens = Lens(LensPattern.from_json(lens_pattern) if lens_pattern else None)
    for file in files:
        try:
            shot = shot_of(file.name, read_image(file), lens)
            shots[shot.picture] = shot  # the same picture twice is one capture
        except UnusableImage as refusal:
            left_out.append(f"{file.name}: {refusal.reason}")
    if not shots:
        return Prepared(refusal=f"no picture can be used. {' '.join(left_out)}")
    # Nothing in a picture links one eye to the other, so a stranger's picture would pass for the second eye.
    eyes = group_by_eye(list(shots.values()), lambda one, other: same_eye(one.template, other.template))
    if len(eyes) > 1:
        other = (
            "If it is their other eye, add it later with `enroll --add-eye`" if len(eyes) == MAX_EYES else ""
        )
        return Prepared(
            refusal=f"{eyes[1][0].label} is not the same eye as {eyes[0][0].label}. {other}".strip()
        )
    return Prepared(dated(list(shots.values())), left_out)


def _is_picture(path: Path) -> bool:
    return path.is_file() and not path.name.startswith(".") and name_key(path.name) not in _NOT_PICTURES
