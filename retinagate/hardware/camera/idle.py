"""Which pictures are worth decoding: all while anything happens, and a few while the view stands still."""

import math
import random
from collections import deque
from collections.abc import Iterable

from retinagate.hardware.camera.picture import Picture, look_alike

LINGER = 2.0  # s of every picture after the last change, in which the door sees the person leave
RHYTHM = 3  # an emitter may light only one picture of so many in a row
# Random, so that no slower rhythm can hide in it either, and shorter than the door takes for leaving.
SAMPLE_GAP = (0.3, 0.5)  # s
LENGTH_CHANGE = 0.03  # a JPEG whose length differs by more than this share may show something new


class IdleFilter:
    """The view may alternate between lit and unlit, so a change is what looks like no recent picture."""

    def __init__(self, now: float) -> None:
        self._recent: deque[Picture] = deque(maxlen=2 * RHYTHM)  # left as it is while idle
        self._sample: list[Picture] = []
        self._busy_until: float | None = now + LINGER  # None while idle
        self._next_sample = -math.inf

    def wants(self, picture: Picture, now: float) -> bool:
        if self._busy_until is not None and now >= self._busy_until:
            holds_still = any(view.shows_retina() for view in self._views())
            self._busy_until = now + LINGER if holds_still else None
        if self._busy_until is None and not self._may_have_changed(picture, now):
            return False
        if not _is_among(picture, self._recent):
            self._busy_until = now + LINGER
        if self._busy_until is None:
            return now >= self._next_sample and self._adds_to_sample(picture, now)
        self._recent.append(picture)
        return True

    def _may_have_changed(self, picture: Picture, now: float) -> bool:
        """Even a glance at a JPEG is dear, but its length is free. Other pictures are cheap to glance at."""
        if picture.length is None or now >= self._next_sample:
            return True
        lengths = (known.length or 0 for known in self._recent)
        return not any(math.isclose(picture.length, each, rel_tol=LENGTH_CHANGE) for each in lengths)

    def _adds_to_sample(self, picture: Picture, now: float) -> bool:
        """A sample is a whole rhythm of pictures, of which the door gets each different one."""
        is_different = not _is_among(picture, self._sample)
        if not self._sample:
            self._next_sample = now
        self._sample.append(picture)
        if len(self._sample) == RHYTHM:
            self._sample.clear()
            self._next_sample += random.uniform(*SAMPLE_GAP)
        return is_different

    def _views(self) -> list[Picture]:
        views: list[Picture] = []
        for picture in reversed(self._recent):
            if not _is_among(picture, views):
                views.append(picture)
        return views


def _is_among(picture: Picture, others: Iterable[Picture]) -> bool:
    glance = picture.glance  # also with no others, so that a damaged picture is never kept
    return any(look_alike(glance, other.glance) for other in others)
