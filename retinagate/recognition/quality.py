"""Is this a retina, and are its vessels clear enough? The limits enclose 99.5 % of the training eyes."""

from dataclasses import dataclass

import cv2
import numpy as np

from retinagate.errors import UnusableImage
from retinagate.recognition.picture.field_of_view import NO_RETINA, View
from retinagate.recognition.picture.filters import blur, long_parts, shrink, square
from retinagate.recognition.picture.images import Array
from retinagate.recognition.template import Template
from retinagate.recognition.vessels.vessel_map import SIDE, VesselMap

LINE_COHERENCE = 0.7  # a pixel of the tree lies on a line if its surroundings share one direction this well
ENROLMENT_CLARITY = 0.022
MIN_FOCUS, FULL_FOCUS = 0.23, 0.36
DARK_FRAME, BRIGHT_FRAME = 0.04, 0.9  # exposure
# The range of each measure in a retina.
ANY_RETINA = {
    "coverage": (0.008, 1),
    "depth": (0, 0.47),
    "relief": (2.6, 18),
    "sharpness": (0, 0.63),
    "tree": (0, 0.23),
    "patches": (0, 0.13),
    "flat": (0, 0.55),
    "grid": (0, 0.38),
}
# Faces and rooms have more depth than most retinas. A retina with that much shows thin, clean lines.
HARSH = 0.2
HARSH_RETINA = {"lines": (0.39, 1), "patches": (0, 0.06), "flat": (0, 0.425)}
# With more depth still, it shows long vessels too, which seldom meet at right angles.
STARK = 0.28
STARK_RETINA = {"long": (0.2, 1), "grid": (0, 0.3)}


@dataclass(frozen=True)
class Quality:
    coverage: float  # share of the field that lies on the tree's lines
    exposure: float  # mean green, 0 to 1
    depth: float  # of the tree below its background, in log units
    relief: float  # of the tree against the picture's grain
    sharpness: float  # share of the depth that lies in fine detail
    tree: float  # share of the field
    lines: float  # share of the tree that is clear lines
    patches: float  # share of the tree that is too wide for a vessel
    long: float  # share of the tree in parts that span 0.4 of the view
    flat: float  # share of the view with no detail at all
    grid: float  # 1 where all lines meet at right angles

    @property
    def focus(self) -> float:
        """Blur takes away both."""
        return self.relief * self.sharpness**2

    @property
    def clarity(self) -> float:
        """The share of the field that lies on clear vessels: blurred ones count for less."""
        return self.coverage * float(np.interp(self.focus, (MIN_FOCUS, FULL_FOCUS), (0, 1)))


def measure_quality(view: View, corrected: Array, darkness: Array, vessels: VesselMap) -> Quality:
    inside = (shrink(view.field * 255, SIDE) > 250).view(np.uint8)
    area, tree = cv2.countNonZero(inside) + 1, cv2.countNonZero(vessels.tree) + 1
    level = cv2.log(shrink(corrected, SIDE))
    valleys = blur(level, 1.5) - blur(level, 0.7)
    core = cv2.erode(inside, square(7))
    ridge = cv2.mean(valleys, vessels.tree & core)[0]
    grain = np.median(np.append(abs(valleys[::3, ::3][core[::3, ::3] > 0]), 0))
    depth = cv2.mean(shrink(darkness, SIDE), vessels.tree & core)[0]
    coherence, grid = _directions(vessels.filled)
    on_lines = np.count_nonzero(vessels.tree & (coherence > LINE_COHERENCE))
    return Quality(
        coverage=on_lines / area,
        exposure=cv2.mean(view.green, view.field)[0],
        depth=depth,
        relief=float(ridge / (grain + 1e-6)),
        sharpness=ridge / (depth + 1e-6),
        tree=tree / area,
        lines=on_lines / tree,
        patches=cv2.countNonZero(cv2.erode(vessels.tree, square(3))) / tree,
        long=np.count_nonzero(long_parts(vessels.tree > 0, 0.4 * SIDE)) / tree,
        flat=1 - cv2.countNonZero(vessels.field) / area,
        grid=grid,
    )


def require_vessels(quality: Quality) -> None:
    if _shows_vessels(quality):
        return
    if quality.exposure < DARK_FRAME:
        raise UnusableImage("The picture is too dark. Open the eye wide and move closer.", "too_dark")
    if quality.exposure > BRIGHT_FRAME:
        raise UnusableImage("The picture is too bright. Centre the eye, or lower the exposure.", "too_bright")
    if quality.depth > HARSH:
        raise UnusableImage(NO_RETINA, "no_retina")
    raise UnusableImage(
        "No vessels are visible. Hold still, open the eye wide and check the focus, or try the other eye.",
        "no_vessels",
    )


def require_enrolment_quality(template: Template) -> None:
    if template.clarity < ENROLMENT_CLARITY:
        raise UnusableImage(
            f"Clear vessels cover {template.clarity:.1%} of the picture; enrolment needs "
            f"{ENROLMENT_CLARITY:.1%}. Check the focus and the lens, or try the other eye.",
            "poor_quality",
        )


def _shows_vessels(quality: Quality) -> bool:
    ranges = dict(ANY_RETINA)
    for depth, stricter in (HARSH, HARSH_RETINA), (STARK, STARK_RETINA):
        if quality.depth > depth:
            ranges |= stricter
    in_range = all(low <= getattr(quality, name) <= high for name, (low, high) in ranges.items())
    return in_range and quality.focus >= MIN_FOCUS


def _directions(levels: Array) -> tuple[Array, float]:
    """How well each pixel's surroundings share one direction, and how well all share two at right angles."""
    smooth = blur(levels, 1)
    dx, dy = cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)
    # Doubled angles: the two flanks of a line then point the same way.
    across, skew, energy = (shrink(x, SIDE // 2) for x in (dx * dx - dy * dy, 2 * dx * dy, dx * dx + dy * dy))
    coherence = cv2.magnitude(blur(across, 1.45), blur(skew, 1.45)) / (blur(energy, 1.45) + 1e-3)
    doubled = across + 1j * skew
    grid = abs((doubled * doubled / (energy + 1e-6)).sum()) / (energy.sum() + 1e-6)
    return cv2.resize(coherence, (SIDE, SIDE)), float(grid)
