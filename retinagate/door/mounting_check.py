"""Would an enrolled eye match if the camera's `rotate`, `mirror` or `aspect` were set otherwise?"""

import itertools
import json
import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from retinagate.config.camera import Mounting
from retinagate.errors import UnusableImage
from retinagate.hardware.camera.frame import Frame
from retinagate.hardware.camera.mounting import upright
from retinagate.recognition.comparison import best_overlay
from retinagate.recognition.extraction import extract
from retinagate.recognition.matching.overlay import Overlay
from retinagate.recognition.matching.registration import Warp
from retinagate.recognition.picture.images import Array
from retinagate.recognition.picture.presence import shows_eye
from retinagate.recognition.template import Template

ASPECTS = (None, "16:9", "4:3", "3:2", "5:4", "1:1")
ORIENTATIONS = tuple(itertools.product((0, 90, 180, 270), (False, True)))
TRIES = (1 + len(ASPECTS)) * len(ORIENTATIONS)  # each is a chance for a stranger
SAME_SHAPE = 0.02  # ratios that differ by less are one shape
USUAL_SQUEEZE = 0.1  # share by which a change of gaze may stretch one axis against the other
WHOLE_FIT = 0.8  # of the best correlation; a warp below it fits only a part of the eye
SEARCHES = 3  # of a live eye that matches nobody; each holds up the readings
SPACING = 3.0  # s between two live frames that are searched


class MountingCheck:
    """`enrolled` gives the templates of whoever matches a probe that is one of so many tries."""

    def __init__(self, configured: Mounting, enrolled: Callable[[Template, int], Iterable[Template]]) -> None:
        self._configured, self._enrolled = configured, enrolled
        self._searches, self._due = 0, -math.inf
        self.matching: Mounting | None = None  # with which an enrolled eye has matched best

    def follow(self, frame: Frame) -> None:
        image = frame.image if frame.as_delivered is None else frame.as_delivered
        if image is None or self.matching or not shows_eye(image):
            return
        found = self._configured if self._overlay(image, self._configured) else None
        if not found and (frame.single or (self._searches < SEARCHES and time.monotonic() >= self._due)):
            found = self._any_match(image)
            self._due = time.monotonic() + SPACING
        if found:
            self.matching = self._best_shape(image, found)

    def _any_match(self, image: Array) -> Mounting | None:
        """A wrong shape may keep an eye from being usable, but a wrong turn does not."""
        aspects = [each for each in self._aspects(image) if _template(image, Mounting(aspect=each))]
        self._searches += bool(aspects)
        mountings = (
            Mounting(aspect=aspect, rotate=rotate, mirror=mirror)
            for aspect, (rotate, mirror) in itertools.product(aspects, ORIENTATIONS)
        )
        return next((each for each in mountings if self._overlay(image, each)), None)

    def _best_shape(self, image: Array, found: Mounting) -> Mounting:
        """Registration makes up for a wrong shape, so it shows in the warp rather than in the score."""
        mountings = (found.model_copy(update={"aspect": aspect}) for aspect in self._aspects(image))
        overlays = {each: overlay for each in mountings if (overlay := self._overlay(image, each))}
        least = WHOLE_FIT * max((overlay.correlation for overlay in overlays.values()), default=0)
        squeezes = {each: _squeeze(it.warp) for each, it in overlays.items() if it.correlation >= least}
        unchanged = found.model_copy(update={"aspect": self._configured.aspect})
        if squeezes.get(unchanged, math.inf) <= USUAL_SQUEEZE:
            return unchanged
        return min(squeezes, key=squeezes.__getitem__, default=found)

    def _aspects(self, image: Array) -> Iterator[str | None]:
        ratios: list[float] = []
        for aspect in (self._configured.aspect, *ASPECTS):
            ratio = Mounting(aspect=aspect).ratio or image.shape[1] / image.shape[0]
            if not any(math.isclose(ratio, known, rel_tol=SAME_SHAPE) for known in ratios):
                ratios.append(ratio)
                yield aspect

    def _overlay(self, image: Array, mounting: Mounting) -> Overlay | None:
        """The eye, laid on the enrolled one that it matches."""
        if not (probe := _template(image, mounting)):
            return None
        enrolled = self._enrolled(probe, 1 if mounting == self._configured else TRIES)
        compared = (best_overlay(template, probe) for template in enrolled)
        overlays = (overlay for comparison, overlay in compared if comparison.match and overlay)
        return max(overlays, key=lambda overlay: overlay.correlation, default=None)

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
            f"An enrolled eye matches better with other settings. In [camera], {' and '.join(changes)}, "
            "and restart the daemon."
        )


def _squeeze(warp: Warp) -> float:
    """0 for a turn and a zoom, which take the y axis to the x axis turned by a right angle."""
    along_x, along_y = warp[1:3]
    return float(2 * abs(along_x + 1j * along_y) / abs(along_x - 1j * along_y))


def _template(image: Array, mounting: Mounting) -> Template | None:
    with suppress(UnusableImage):
        return extract(upright(image, mounting))
    return None
