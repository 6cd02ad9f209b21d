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
from retinagate.recognition.matching.registration import Warp
from retinagate.recognition.picture.images import Array
from retinagate.recognition.picture.presence import shows_eye
from retinagate.recognition.template import Template

ASPECTS = (None, "16:9", "4:3", "3:2", "5:4", "1:1")
ORIENTATIONS = tuple(itertools.product((0, 90, 180, 270), (False, True)))
TRIES = (1 + len(ASPECTS)) * len(ORIENTATIONS)  # each is a chance for a stranger
SAME_SHAPE = 0.02  # ratios that differ by less are one shape
USUAL_SQUEEZE = 0.1  # share by which a change of gaze may stretch one axis against the other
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
        if image is None or self.matching == self._configured or not shows_eye(image):
            return
        may_search = frame.single or (self._searches < SEARCHES and time.monotonic() >= self._due)
        if self._squeeze(image, self._configured) <= USUAL_SQUEEZE:
            self.matching = self._configured
        elif may_search and not self.matching:
            self.matching = self._search(image)
            self._due = time.monotonic() + SPACING

    def _search(self, image: Array) -> Mounting | None:
        """A wrong shape may keep an eye from being usable, but a wrong turn does not."""
        aspects = [each for each in self._aspects(image) if _template(image, Mounting(aspect=each))]
        self._searches += bool(aspects)
        squeezes: dict[Mounting, float] = {}
        for aspect, (rotate, mirror) in itertools.product(aspects, ORIENTATIONS):
            mounting = Mounting(aspect=aspect, rotate=rotate, mirror=mirror)
            squeeze = self._squeeze(image, mounting)
            if squeeze <= USUAL_SQUEEZE and aspect == self._configured.aspect:
                return mounting
            if squeeze < math.inf:
                squeezes[mounting] = squeeze
        return min(squeezes, key=squeezes.__getitem__, default=None)

    def _aspects(self, image: Array) -> Iterator[str | None]:
        ratios: list[float] = []
        for aspect in (self._configured.aspect, *ASPECTS):
            ratio = Mounting(aspect=aspect).ratio or image.shape[1] / image.shape[0]
            if not any(math.isclose(ratio, known, rel_tol=SAME_SHAPE) for known in ratios):
                ratios.append(ratio)
                yield aspect

    def _squeeze(self, image: Array, mounting: Mounting) -> float:
        """How unevenly the eye must be stretched to lie on the enrolled one; infinite if it matches nobody.

        The score cannot tell the right shape from a near one, since registration makes up for that.
        """
        if not (probe := _template(image, mounting)):
            return math.inf
        enrolled = self._enrolled(probe, 1 if mounting == self._configured else TRIES)
        overlays = (best_overlay(template, probe) for template in enrolled)
        warps = (overlay.warp for comparison, overlay in overlays if comparison.match and overlay)
        return min(map(_unevenness, warps), default=math.inf)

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


def _unevenness(warp: Warp) -> float:
    """0 for a turn and a zoom, which take the y axis to the x axis turned by a right angle."""
    along_x, along_y = warp[1:3]
    return float(2 * abs(along_x + 1j * along_y) / abs(along_x - 1j * along_y))


def _template(image: Array, mounting: Mounting) -> Template | None:
    with suppress(UnusableImage):
        return extract(upright(image, mounting))
    return None
