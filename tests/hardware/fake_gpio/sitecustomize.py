"""Stands in for gpiod's Chip and LineRequest in each process that has this folder on PYTHONPATH.

The chip is a folder. `N.level` holds line N's electrical level and outlives its owner, as on a Raspberry Pi;
`N.history` holds each level that was driven; a lock on `N.owner`, which holds a process id, is the claim.
"""

import errno
import fcntl
import os
from pathlib import Path

import gpiod
from gpiod.line import Direction, Value


class Chip:
    def __init__(self, path):
        self._folder = Path(path)
        self._label = (self._folder / "label").read_text()

    def __enter__(self):
        return self

    def __exit__(self, exc_type, exc_value, traceback):
        pass

    def get_info(self):
        return gpiod.ChipInfo(name=self._folder.name, label=self._label, num_lines=32)

    def get_line_info(self, line):
        with (self._folder / f"{line}.owner").open("a") as owner:
            used = not _lock(owner)
        fields = dict.fromkeys(gpiod.LineInfo.__dataclass_fields__)
        fields |= {"offset": line, "used": used, "consumer": "retinagate" if used else ""}
        info = object.__new__(gpiod.LineInfo)
        vars(info).update(fields)
        return info

    def request_lines(self, config, consumer=None, event_buffer_size=None, output_values=None):
        return LineRequest(self._folder, config)


class LineRequest:
    def __init__(self, folder, config):
        self._folder, self._settings, self._owners = folder, config, []
        for line, settings in config.items():
            self._owners.append(owner := (folder / f"{line}.owner").open("a"))
            if not _lock(owner):
                self.release()
                raise OSError(errno.EBUSY, os.strerror(errno.EBUSY))
            owner.truncate(0)
            print(os.getpid(), file=owner, flush=True)
            if settings.direction is Direction.OUTPUT:
                self.set_value(line, settings.output_value)

    def __enter__(self):
        return self

    def __exit__(self, exc_type, exc_value, traceback):
        self.release()

    def release(self):
        for owner in self._owners:
            owner.close()

    def get_value(self, line):
        high = (self._folder / f"{line}.level").read_text() == "1"
        return Value.ACTIVE if high != self._settings[line].active_low else Value.INACTIVE

    def set_value(self, line, value):
        assert isinstance(value, Value) and self._settings[line].direction is Direction.OUTPUT
        level = str(int((value is Value.ACTIVE) != self._settings[line].active_low))
        with (self._folder / f"{line}.history").open("a") as history:
            history.write(level)
        (self._folder / f"{line}.next").write_text(level)
        (self._folder / f"{line}.next").replace(self._folder / f"{line}.level")


def _lock(file):
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


if __name__ == "sitecustomize":
    gpiod.Chip = Chip
