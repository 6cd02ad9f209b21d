"""inotify: wakes the moment a file lands in a folder, and knows which files are still being written."""

import ctypes
import os
import select
import struct
from pathlib import Path

MODIFY, CLOSE_WRITE, MOVED_FROM, MOVED_TO, DELETE = 0x2, 0x8, 0x40, 0x80, 0x200
_EVENT = struct.Struct("iIII")  # watch, mask, cookie, length of the name

_libc = ctypes.CDLL(None, use_errno=True)


class FolderWatch:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._descriptor = _checked(_libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))
        self._poll = select.poll()
        self._poll.register(self._descriptor, select.POLLIN)
        self.being_written: set[str] = set()

    def renew(self) -> None:
        """Follow the folder also after it was made again or mounted over."""
        events = MODIFY | CLOSE_WRITE | MOVED_FROM | MOVED_TO | DELETE
        _checked(_libc.inotify_add_watch(self._descriptor, bytes(self._folder), events))

    def wait(self, timeout: float) -> None:
        while self._poll.poll(timeout * 1000):
            timeout, events, offset = 0, os.read(self._descriptor, 65536), 0
            while offset < len(events):
                _, mask, _, length = _EVENT.unpack_from(events, offset)
                offset += _EVENT.size + length
                name = os.fsdecode(events[offset - length : offset].rstrip(b"\0"))
                if mask & MODIFY:
                    self.being_written.add(name)
                else:
                    self.being_written.discard(name)

    def close(self) -> None:
        os.close(self._descriptor)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
