"""Where an eye looks, and what moved with it between two pictures."""

from collections.abc import Sequence

import cv2
import numpy as np

from retinagate.recognition.comparison import best_overlay
from retinagate.recognition.matching.movement import Placement, through_frame
from retinagate.recognition.matching.overlay import Overlay
from retinagate.recognition.matching.registration import terms
from retinagate.recognition.picture.filters import square
from retinagate.recognition.rates import threshold
from retinagate.recognition.template import Template
from retinagate.recognition.vessels.vessel_map import SIDE, VesselMap

_MIDDLE = np.array((SIDE - 1) / 2 * (1 + 1j))


def gaze_shift(before: Template, after: Template) -> complex | None:
    """How far the retina has moved in the camera's frame, in widths of the field. None for another eye."""
    return locate(before, after, before.placement, threshold())


def locate(eye: Template, picture: Template, origin: Placement, least_score: float) -> complex | None:
    """Where the picture shows the middle of that eye's map, counted from the middle of a map at `origin`."""
    comparison, overlay = best_overlay(eye, picture)
    if overlay is None or comparison.score < least_score:
        return None
    moved = terms(_MIDDLE) @ overlay.warp
    x, y = through_frame(picture.placement, origin) @ [moved.real, moved.imag, 1]
    return complex(complex(x, y) - _MIDDLE) / SIDE


def keep_what_moved(template: Template, others: Sequence[Template]) -> Template | None:
    """Only what other gazes show at the same place on the retina. None if none of them matches."""
    overlays = [overlay for other in others if (overlay := _match(template, other))]
    if not overlays:
        return None
    own = template.vessels
    levels = np.max([each.lay(each.b.widened) for each in overlays], axis=0)
    tree = np.max([each.lay(cv2.dilate(each.b.tree, square(3))) for each in overlays], axis=0)
    field = own.field & np.max([each.lay(each.b.field) for each in overlays], axis=0)
    kept = VesselMap(np.minimum(own.levels, levels) * field, own.tree & tree & field, field)
    return Template.of(kept, template.clarity, template.placement)


def _match(a: Template, b: Template) -> Overlay | None:
    comparison, overlay = best_overlay(a, b)
    return overlay if comparison.match else None
