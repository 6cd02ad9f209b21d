"""Is anyone there? Scenery is what stays; only a frame that shows something new is examined.

Frames are compared by a sketch, which costs a hundredth of an examination. No clock chooses the frames, so
no rhythm of a flashing emitter can hide the lit ones.
"""

import math
import time
from collections import deque
from dataclasses import dataclass
from enum import Enum, auto

import cv2
import numpy as np

from retinagate.access.attempt import LEAVING, MAX_DURATION
from retinagate.door.sight import Examined, examine
from retinagate.hardware.camera.frame import Frame
from retinagate.recognition.lens import Lens
from retinagate.recognition.picture.filters import shrink, square
from retinagate.recognition.picture.images import Array, thumbnail, white_level
from retinagate.recognition.picture.presence import shows_eye

SKETCH = 16  # px
NOISE = 0.004  # of white, in a sketch
SAME, SIMILAR = 0.015, 0.15  # of the mean level: the differences between two sketches
SKIPPED_FRAMES, SKIPPED_SECONDS = 2, 0.25  # for which similar frames share one examination
SCENERY = MAX_DURATION + 1.0  # s; whatever gives no match for longer has had its decision
SCENERY_CHECKS = 1.0, 16.0  # s between examinations of scenery: at first, and once it has stayed for long
IDLE_GAP = 1.0  # s; even an idle camera gives the door a frame sooner
SCENES, SCENE_MEMORY = 4, 60.0  # how many are remembered, and for how many seconds out of sight
SAME_EYE = 0.7  # the correlation of two sketches of one retina, however blurred
LONGEST_BLUR = 30.0  # s; after that, what looks like the last eye is a room that happens to


class Glance(Enum):
    NOBODY = auto()
    SAME_EYE = auto()


@dataclass(eq=False)
class _Seen:
    sketch: Array
    time: float
    done: float  # when its examination ended
    number: int  # of the frame
    usable: bool
    nobody: bool = False
    trusted: float = SCENERY_CHECKS[0]  # s for which it counts as scenery unexamined


class Viewfinder:
    def __init__(self, lens: Lens) -> None:
        self._lens = lens
        self._count = 0
        self._recent: deque[_Seen] = deque(maxlen=SKIPPED_FRAMES + 1)
        self._scenery: deque[_Seen] = deque(maxlen=SCENES)
        self._eye: _Seen | None = None  # the last usable view, followed through whatever blurs it
        self._eye_until = -math.inf
        self._steady: _Seen | None = None  # the first of a run of usable views that are all the same
        self._unusable = math.inf, -math.inf  # when a run of unusable views began, and its newest

    def look(self, frame: Frame, matched_nobody: bool = False) -> Examined | Glance:
        """A spooled file is never empty: someone took that picture, and waits for an answer."""
        if frame.single or frame.image is None:
            return examine(frame, self._lens)
        self._count += 1
        if not shows_eye(frame.image):
            return Glance.NOBODY
        sketch, now = _sketch(frame.image), frame.taken
        scene = self._scene_like(sketch, now)
        if scene and now - scene.time < scene.trusted:
            return Glance.NOBODY
        if not scene and (twin := self._just_seen(sketch, now)):
            return Glance.NOBODY if twin.nobody else Glance.SAME_EYE
        sight = examine(frame, self._lens)
        seen = _Seen(sketch, now, time.monotonic(), self._count, sight.template is not None)
        if scene:
            self._scenery.remove(scene)
        seen.nobody = bool(scene and scene.usable >= seen.usable) or self._is_nobody(
            seen, sight, matched_nobody
        )
        stays = scene or any(_is_same(sketch, each.sketch) for each in self._recent)
        if seen.nobody and stays:
            if scene:
                seen.usable, seen.trusted = scene.usable, min(2 * scene.trusted, SCENERY_CHECKS[1])
            self._scenery.append(seen)
        self._recent.append(seen)
        return Glance.NOBODY if seen.nobody else sight

    def _scene_like(self, sketch: Array, now: float) -> _Seen | None:
        known = (scene for scene in self._scenery if now - scene.time < SCENE_MEMORY)
        return next((scene for scene in known if _is_same(sketch, scene.sketch)), None)

    def _just_seen(self, sketch: Array, now: float) -> _Seen | None:
        """Counted from an examination's end, or a slow board could fall in step with the unlit frames."""
        for seen in reversed(self._recent):
            is_fresh = self._count - seen.number <= SKIPPED_FRAMES and now - seen.done < SKIPPED_SECONDS
            if is_fresh and _differs_by_less(sketch, seen.sketch, SIMILAR):
                return seen
        return None

    def _is_nobody(self, seen: _Seen, sight: Examined, matched_nobody: bool) -> bool:
        now = seen.time
        if seen.usable:
            if not (self._steady and _is_same(seen.sketch, self._steady.sketch)):
                self._steady = seen
            if matched_nobody and now - self._steady.time >= SCENERY:  # a scene that passes for a retina
                self._eye = None
                return True
            self._eye, self._eye_until, self._unusable = seen, now + LONGEST_BLUR, (math.inf, now)
            return False
        if self._eye and now < self._eye_until and _is_same_retina(seen.sketch, self._eye.sketch):
            self._eye = seen
            return False
        if self._eye and now - self._eye.time > LEAVING:
            self._eye = None
        if not sight.shows_retina:
            return True
        began, newest = self._unusable
        self._unusable = min(began, now) if now - newest < IDLE_GAP else now, now
        return now - self._unusable[0] >= SCENERY


def _sketch(image: Array) -> Array:
    sample = thumbnail(image, 4 * SKETCH)
    green = sample[..., 1] if sample.ndim == 3 else sample
    return shrink(green * np.float32(1 / white_level(image)), SKETCH)


def _differs_by_less(a: Array, b: Array, share: float) -> bool:
    return cv2.norm(a, b) / SKETCH < NOISE + share * cv2.mean(a)[0]


def _is_same(a: Array, b: Array) -> bool:
    """But for the exposure."""
    gain = np.clip(cv2.mean(a)[0] / (cv2.mean(b)[0] + 1e-6), 0.7, 1.4)
    return _differs_by_less(a, b * np.float32(gain), SAME)


def _is_same_retina(a: Array, b: Array) -> bool:
    """Inside the lit part only, since all that is seen through one aperture has the same outline."""
    lit: list[Array] = [cv2.erode((each > np.median(each) / 2).view(np.uint8), square(3)) for each in (a, b)]
    both = (lit[0] & lit[1]).view(bool)
    if np.count_nonzero(both) < max(SKETCH, np.count_nonzero(lit[0] | lit[1]) / 2):
        return False
    x, y = (each[both] - each[both].mean() for each in (a, b))
    return bool(x @ y > SAME_EYE * np.sqrt((x @ x) * (y @ y)))
