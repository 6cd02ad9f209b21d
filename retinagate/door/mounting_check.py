"""Would an enrolled eye match if the camera's `rotate`, `mirror` or `aspect` were set otherwise?"""

import itertools
import json
import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from retinagate.config.camera import Mounting
from retinagate.errors import UnusableImage
from retinagate.hardware.camera.frame import Frame
from retinagate.hardware.camera.mounting import upright
from retinagate.recognition.extraction import extract
from retinagate.recognition.picture.images import Array
from retinagate.recognition.picture.presence import shows_eye
from retinagate.recognition.template import Template

ASPECTS = (None, "16:9", "4:3", "3:2", "5:4", "1:1")
ORIENTATIONS = tuple(itertools.product((0, 90, 180, 270), (False, True)))
TRIES = (1 + len(ASPECTS)) * len(ORIENTATIONS)  # each is a chance for a stranger
SAME_SHAPE = 0.02  # ratios that differ by less are one shape
SEARCHES = 3  # of a live eye that matches nobody; each holds up the readings
SPACING = 3.0  # s between two live frames that are searched


class MountingCheck:
    """`score` gives a template's best match among the enrolled, if any, allowing for so many tries."""

    def __init__(self, configured: Mounting, score: Callable[[Template, int], float | None]) -> None:
        self._configured, self._score = configured, score
        self._searches, self._due = 0, -math.inf
        self.matching: Mounting | None = None  # with which an enrolled eye has matched

    def follow(self, frame: Frame) -> None:
        image = frame.image if frame.as_delivered is None else frame.as_delivered
        if image is None or self.matching == self._configured or not shows_eye(image):
            return
        if self._match(image, self._configured) is not None:
            self.matching = self._configured
        elif not self.matching and (
            frame.single or (self._searches < SEARCHES and time.monotonic() >= self._due)
        ):
            self.matching = self._search(image)
            self._due = time.monotonic() + SPACING

    def _search(self, image: Array) -> Mounting | None:
        """A wrong shape may keep an eye from being usable, but a wrong turn does not."""
        aspects = [each for each in self._aspects(image) if _template(image, Mounting(aspect=each))]
        self._searches += bool(aspects)
        mountings = (
            Mounting(aspect=aspect, rotate=rotate, mirror=mirror)
            for aspect, (rotate, mirror) in itertools.product(aspects, ORIENTATIONS)
        )
        scores = {each: score for each in mountings if (score := self._match(image, each)) is not None}
        return max(scores, key=scores.__getitem__, default=None)

    def _aspects(self, image: Array) -> Iterator[str | None]:
        ratios: list[float] = []
        for aspect in (self._configured.aspect, *ASPECTS):
            ratio = Mounting(aspect=aspect).ratio or image.shape[1] / image.shape[0]
            if not any(math.isclose(ratio, known, rel_tol=SAME_SHAPE) for known in ratios):
                ratios.append(ratio)
                yield aspect

    def _match(self, image: Array, mounting: Mounting) -> float | None:
        template = _template(image, mounting)
        return self._score(template, 1 if mounting == self._configured else TRIES) if template else None

    @property
    def advice(self) -> str | None:
        if self.matching is None or self.matching == self._configured:
            return None
        changes = [
            f"remove {key}" if value is None else f"set {key} = {json.dumps(value)}"
            for key, value in self.matching
            if value != getattr(self._configured, key)
        ]
        return (
            f"An enrolled eye matches only with other settings. In [camera], {' and '.join(changes)}, "
            "and restart the daemon."
        )


def _template(image: Array, mounting: Mounting) -> Template | None:
    with suppress(UnusableImage):
        return extract(upright(image, mounting))
    return None
