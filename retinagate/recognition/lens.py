"""The lens pattern: what stays in place while eyes come and go is the camera's, whatever it looks like."""

import base64
import math
import threading
import zlib
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import cv2
import numpy as np

from retinagate.recognition.comparison import compare
from retinagate.recognition.extraction import trace_view
from retinagate.recognition.matching.movement import Placement, as_movement, through_frame
from retinagate.recognition.model import shipped_model
from retinagate.recognition.picture.field_of_view import View
from retinagate.recognition.picture.filters import blur, enlarge, shrink, shrink_inside, square
from retinagate.recognition.picture.images import Array
from retinagate.recognition.quality import ENROLMENT_CLARITY
from retinagate.recognition.template import Template
from retinagate.recognition.vessels.vessel_map import DETAIL, SIDE, VesselMap

VIEW = 2 * SIDE  # px
FEWEST_EYES, MOST_EYES = 6, 11  # a median of 11 has changed sides after 6 visitors
MOVED = as_movement(8)  # px of the map, several vessels' widths: from here on an eye teaches as another would
FLOOR = 0.1  # of the mean level, added before the logarithm so that black marks stay finite
BACKGROUND_SIDE = 32  # px of the copy that holds the light, which is no part of the detail
FIT_SIDE = 48  # px of the copy on which the gain is fitted
MAX_GAIN = 3.0  # glare stands out that much more from a dark retina than from the usual one
RIM = 25  # px; the aperture's edge stays in place too, and is no dirt
# Correlations between the detail of different eyes. A clean lens stays below the first.
FAINT, DIRTY = 0.04, 0.15
SHOWN = 1 / 3  # of the usual correlation between the pattern and a picture behind it
KEPT = 0.05  # the correlation from which a template has kept the pattern; a clean one stays near 0.02
COVERED = 0.1  # the share of such a template's field that is left out
CLEAN_VISITS = 3  # in a row that do not show the pattern: the lens was cleaned
STEPS = 64  # to a log unit, when stored


@dataclass(frozen=True, eq=False)
class Detail:
    """Log green less its local mean, where it lies in the camera's frame."""

    levels: Array  # float32, 0 outside the field
    field: Array
    placement: Placement

    @classmethod
    def of(cls, view: View) -> Self:
        level = cv2.log(view.green + _floor(view))
        light = enlarge(blur(shrink_inside(level, view.field, BACKGROUND_SIDE)[0], 1), VIEW)
        return cls((level - light) * view.field, view.field, view.placement)

    def at(self, placement: Placement) -> "Detail":
        matrix = through_frame(self.placement, placement)
        matrix[:, 2] = matrix[:, 2] * VIEW / SIDE + (matrix.diagonal() - 1) / 2
        levels, field = (cv2.warpAffine(plane, matrix, (VIEW, VIEW)) for plane in (self.levels, self.field))
        return Detail(levels, field, placement)

    def as_view(self) -> View:
        """As it would look in even light."""
        return View(
            cv2.exp(self.levels) * self.field / np.float32(2), self.field, np.eye(2, 3), self.placement
        )

    @cached_property
    def fine(self) -> Array:
        """A unit vector of what is too small to be anatomy that all eyes share."""
        small = shrink(self.levels, SIDE)
        fine = (small - blur(small, 3)) * shrink(cv2.erode(self.field, square(RIM)), SIDE)
        return np.asarray(fine.ravel() / (np.linalg.norm(fine) + 1e-9))


@dataclass(frozen=True, eq=False)
class LensPattern:
    detail: Detail
    strength: float  # how alike it makes different eyes, from 0 to 1

    @property
    def dirty(self) -> bool:
        return self.strength >= DIRTY

    def take_out(self, view: View) -> View:
        """The gain is a local least-squares fit, and never negative.

        So a picture loses only as much of the pattern as it shows: a false pattern cannot be drawn into it.
        """
        detail = Detail.of(view)
        if (laid := self.as_seen_in(detail)) is None:
            return view
        seen, pattern = detail.levels, laid.levels * view.field
        shared, own = (blur(shrink(pattern * plane, FIT_SIDE), 1) for plane in (seen, pattern))
        marks = pattern * enlarge(np.clip(shared / (own + 1e-6), 0, MAX_GAIN), VIEW)
        floor = _floor(view)
        return replace(view, green=np.maximum((view.green + floor) * cv2.exp(-marks) - floor, 0))

    def leave_out(self, template: Template) -> Template:
        """For one that was enrolled behind the dirt before the door knew it. The worst places are left out.

        No probe has a say in that, and nothing is added, so a stranger gains no further chance.
        """
        own, matrix = template.vessels, through_frame(self.detail.placement, template.placement)
        marks, inside = cv2.warpAffine(self._marks, matrix, (SIDE, SIDE)), own.field > 0
        a, b = (marks - blur(marks, DETAIL))[inside], own.detail[inside]
        if abs(a @ b) <= KEPT * np.linalg.norm(a) * np.linalg.norm(b):
            return template
        field = own.field & (marks <= np.quantile(marks[inside], 1 - COVERED)).view(np.uint8)
        rest = VesselMap(own.levels * field, own.tree & field, field)
        return Template.of(rest, template.clarity, template.placement)

    @cached_property
    def _marks(self) -> Array:
        """How strong the dirt is at each pixel of a map, whether dark or bright."""
        return shrink(abs(self.detail.levels - blur(self.detail.levels, 4)), SIDE)

    def as_seen_in(self, detail: Detail) -> Detail | None:
        """None if the picture does not show it, as after a cleaning or from another camera."""
        laid = self.detail.at(detail.placement)
        return laid if laid.fine @ detail.fine > math.sqrt(self.strength) * SHOWN else None

    def picture(self) -> Array:
        """As it would look before an even, grey retina."""
        return cv2.convertScaleAbs(self.detail.as_view().green, alpha=255)

    def to_json(self) -> dict[str, Any]:
        steps = np.rint(self.detail.levels * STEPS).clip(-127, 127).astype(np.int8)
        planes = zlib.compress(steps.tobytes() + self.detail.field.tobytes())
        return {
            "planes": base64.b64encode(planes).decode(),
            "placement": list(self.detail.placement),
            "strength": self.strength,
        }

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        planes = np.frombuffer(zlib.decompress(base64.b64decode(fields["planes"])), np.int8)
        steps, field = planes.reshape(2, VIEW, VIEW)
        detail = Detail(steps / np.float32(STEPS), field.astype(np.uint8), tuple(fields["placement"]))
        return cls(detail, fields["strength"])


class _Marked(NamedTuple):
    """What a view or a pattern shows, and what recognition makes of that."""

    detail: Detail
    template: Template


class Lens:
    """Learns the pattern from the last few visitors. Their own detail is held in memory only."""

    def __init__(self, pattern: LensPattern | None = None) -> None:
        self.pattern = pattern  # None for a lens that is clean, or not known yet
        self._eyes: deque[_Marked] = deque(maxlen=MOST_EYES)
        self._clean_visits = 0
        self._learning = threading.Lock()

    @property
    def dirty(self) -> bool:
        return bool((pattern := self.pattern) and pattern.dirty)

    def clear(self, view: View) -> View:
        return pattern.take_out(view) if (pattern := self.pattern) else view

    def clear_template(self, template: Template) -> Template:
        return pattern.leave_out(template) if (pattern := self.pattern) else template

    def learn(self, view: View, template: Template) -> None:
        """From one visitor's view as the camera gave it, and the template that came of it."""
        with self._learning:
            self._learn(_Marked(Detail.of(view), template))

    def forget_visitors(self) -> None:
        """The pattern stays, since it holds no eye."""
        with self._learning:
            self._eyes.clear()

    def _learn(self, new: _Marked) -> None:
        self._notice_cleaning(new.detail)
        # An eye that returns to the same place takes its own place, or its vessels would outvote the others.
        self._eyes = deque([*(eye for eye in self._eyes if not _holds_eye(eye, new)), new], MOST_EYES)
        if len(self._eyes) >= FEWEST_EYES:
            pattern = _shared_by([eye.detail for eye in self._eyes])
            as_an_eye = pattern and _Marked(pattern.detail, _traced(pattern.detail.as_view()))
            if not (as_an_eye and any(_holds_eye(as_an_eye, eye) for eye in self._eyes)):
                self.pattern = pattern

    def _notice_cleaning(self, detail: Detail) -> None:
        is_gone = self.pattern is not None and not self.pattern.as_seen_in(detail)
        self._clean_visits = self._clean_visits + 1 if is_gone else 0
        if self._clean_visits >= CLEAN_VISITS:
            self.pattern = None
            self._eyes = deque(list(self._eyes)[1 - CLEAN_VISITS :], MOST_EYES)


def _floor(view: View) -> float:
    return FLOOR * cv2.mean(view.green, view.field)[0] + 1e-4


def _traced(view: View) -> Template:
    steps = trace_view(view, shipped_model().networks.vessels)
    return Template.of(steps.map, steps.quality.clarity, view.placement)


def _holds_eye(marks: _Marked, eye: _Marked) -> bool:
    """Whether the marks include that eye's vessels, where the eye shows them.

    A match is not enough, since the worst dirt matches itself. Then another eye is left when it is taken out.
    """
    result = compare(marks.template, eye.template)
    if not result.match or result.features["movement"] >= MOVED:
        return False
    rest = _traced(LensPattern(marks.detail, 0).take_out(eye.detail.as_view()))
    return rest.clarity < ENROLMENT_CLARITY or compare(marks.template, rest).match


def _shared_by(details: Sequence[Detail]) -> LensPattern | None:
    placement = tuple(np.median([detail.placement for detail in details], axis=0).tolist())
    laid = [detail.at(placement) for detail in details]
    fine = np.stack([detail.fine for detail in laid[-FEWEST_EYES:]])
    strength = float(np.median((fine @ fine.T)[np.triu_indices(FEWEST_EYES, 1)]))
    if strength < FAINT:
        return None
    ranked, middle = np.sort(np.stack([detail.levels for detail in laid], -1)), len(laid) // 2
    median = (ranked[..., middle] + ranked[..., -1 - middle]) / 2
    field = (np.sum([detail.field for detail in laid], axis=0) > middle).view(np.uint8)
    return LensPattern(Detail(median * field, field, placement), strength)
