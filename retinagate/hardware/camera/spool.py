"""A tethered camera that drops each picture in a folder. Each file is one attempt."""

import logging
import math
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from inotify_simple import INotify, flags

from retinagate.erasure import wiping
from retinagate.errors import UnusableImage, UsageError
from retinagate.hardware.camera.feeds import is_image_name
from retinagate.hardware.camera.frame import CameraHealth, Frame
from retinagate.hardware.camera.spool_folder import check_spool
from retinagate.recognition.picture.images import IMAGE_SUFFIXES, read_image

log = logging.getLogger(__name__)

MAX_FRAME_AGE = 5.0  # s; whoever was in an older picture may have gone
RESCAN = 0.1  # s; network file systems send no events
SETTLE = 2.0  # s that an undecodable file may rest before its writer counts as done
_EVENTS = (
    flags.MODIFY | flags.CLOSE_WRITE | flags.MOVED_FROM | flags.MOVED_TO | flags.DELETE | flags.EXCL_UNLINK
)


@dataclass(frozen=True)
class _Waiting:
    version: tuple[int, int, int]
    arrived: float  # monotonic s of its last change
    refusal: UnusableImage | None = None


class SpoolCamera:
    """Works in its caller's thread: a file is decoded only when the door has time for it."""

    alive = True

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._watch: INotify | None = None
        self._being_written: set[str] = set()
        self._waiting: dict[str, _Waiting] = {}
        self._last_scan = self._next_scan = -math.inf
        self._queued: Iterator[Frame] = iter(())  # what the last scan found, each taken when asked for
        self._ignored: set[str] = set()  # the suffixes that the log has named
        self._health = CameraHealth("starting")
        self._wiper: threading.Thread | None = None

    def start(self) -> None:
        """An unsafe folder is a wrong config, and raises UsageError; an absent one may yet be mounted."""
        with suppress(OSError):
            check_spool(self._folder)
            self._health = CameraHealth("ok")
        self._watch = INotify()

    def stop(self) -> None:
        with self._lock:
            if self._watch:
                self._watch.close()
            self._watch = None
            self._await_wiper()

    def health(self) -> CameraHealth:
        return self._health

    def next_frame(self, timeout: float) -> Frame | None:
        deadline = time.monotonic() + timeout
        with self._lock:
            while self._watch:
                frame = self._look(self._watch)
                remaining = deadline - time.monotonic()
                if frame or remaining <= 0:
                    return frame
                self._await_change(self._watch, min(RESCAN, remaining))
        return None

    def _await_change(self, watch: INotify, timeout: float) -> None:
        for event in watch.read(math.ceil(timeout * 1000)):
            if event.mask & flags.MODIFY:
                self._being_written.add(event.name)
            else:
                self._being_written.discard(event.name)

    def _look(self, watch: INotify) -> Frame | None:
        try:
            check_spool(self._folder)
            watch.add_watch(self._folder, _EVENTS)  # each time, since it may have been made again
            # A scan for each file would make a heap of them take quadratic time.
            frame = next(self._queued, None) if time.monotonic() < self._next_scan else None
            if frame is None:
                self._scan()
                self._queued = filter(None, (self._take(name, watch) for name in self._queue()))
                self._next_scan = time.monotonic() + RESCAN
                frame = next(self._queued, None)
        except UsageError as error:
            self._health = CameraHealth("missing", str(error))
        except OSError as error:
            self._health = CameraHealth("missing", f"Cannot use the spool {self._folder}: {error.strerror}")
        else:
            self._health = CameraHealth("ok")
            return frame
        return None

    def _queue(self) -> list[str]:
        """In the order of arrival, but a person at the door does not wait behind a heap of stale files."""
        stale = time.monotonic() - MAX_FRAME_AGE
        places = {name: (each.arrived < stale, each.version[2]) for name, each in self._waiting.items()}
        return sorted(places, key=places.__getitem__)

    def _scan(self) -> None:
        started, found = time.monotonic(), {}
        with os.scandir(self._folder) as entries:
            for entry in entries:
                if entry.name.startswith(".") or not entry.is_file(follow_symlinks=False):
                    continue
                with suppress(FileNotFoundError):
                    if is_image_name(entry.name):
                        found[entry.name] = self._track(entry.name, entry.stat(follow_symlinks=False))
                    else:
                        self._mention(entry)
        self._waiting, self._last_scan = found, started

    def _mention(self, other: os.DirEntry[str]) -> None:
        """Only a file that rests: a camera may write under a temporary name."""
        suffix = Path(other.name).suffix.lower()
        if suffix not in self._ignored and time.time() - other.stat().st_ctime > SETTLE:
            self._ignored.add(suffix)
            kinds = ", ".join(sorted(IMAGE_SUFFIXES))
            log.warning("The spool ignores %r and all files of its kind. It takes %s", other.name, kinds)

    def _track(self, name: str, status: os.stat_result) -> _Waiting:
        known = self._waiting.get(name)
        if known and known.version == _version(status):
            return known
        # The change time, since a copy keeps its source's modification time. The wall clock may have
        # jumped, but the file came after the last scan; one from the future is taken to be stale.
        age = time.time() - status.st_ctime
        arrived = time.monotonic() - (max(age, 0) if age > -1 else 2 * MAX_FRAME_AGE)
        return _Waiting(_version(status), max(arrived, self._last_scan))

    def _take(self, name: str, watch: INotify) -> Frame | None:
        """Remove the file and give its picture, unless it may still grow."""
        waiting, path = self._waiting[name], self._folder / name
        rested = time.monotonic() - waiting.arrived
        self._await_change(watch, 0)
        if name in self._being_written and rested < 2 * MAX_FRAME_AGE:
            return None
        image, refusal = None, waiting.refusal
        if refusal is None and rested > MAX_FRAME_AGE:
            refusal = UnusableImage("The picture waited too long. Take another.", "stale_image")
        elif refusal is None:
            try:
                image = read_image(path)
            except UnusableImage as error:
                refusal = UnusableImage(error.reason, error.code)  # the traceback would keep the file's bytes
                self._waiting[name] = replace(waiting, refusal=refusal)
        if refusal and refusal.code == "unreadable" and rested < SETTLE:
            return None
        try:
            if _version(path.lstat()) != waiting.version:
                return None
            self._erase(path)  # before the door sees it: a file that stayed would be a second attempt
        except FileNotFoundError:
            return None
        return Frame(image, waiting.arrived, single=True, refusal=refusal)

    def _erase(self, path: Path) -> None:
        """The name goes at once. The blocks are overwritten meanwhile: nobody should wait for the disk."""
        self._await_wiper()
        with ExitStack() as wipe:
            wipe.enter_context(wiping(path))
            path.unlink()
            self._wiper = threading.Thread(target=wipe.pop_all().close, name="spool wiper")
        self._wiper.start()

    def _await_wiper(self) -> None:
        if self._wiper:
            self._wiper.join()


def _version(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_ctime_ns
