"""A veto on two pictures that correlate well: fibres can pass for a tree, and a film for fine vessels.

The limits part the training eyes from strangers behind some 1,500 patterns of dirt. The less an eye has
moved from where the dirt would be, the more it must prove.
"""

import cv2
import numpy as np

from retinagate.recognition.matching.anatomy import measure_shared_lines
from retinagate.recognition.matching.camera_marks import BOLD
from retinagate.recognition.matching.overlay import Overlay
from retinagate.recognition.picture.filters import square

AT_REST, NEAR = 3.0, 16.0  # px of movement within which dirt lies, and to which it might have slipped
ANY_COURSE, CLEAR_COURSE = 0.1, 0.18  # asked of every match, and of one that dirt could explain
CONTRADICTED = 0.012  # lone share; few eyes show as much in only one of two pictures
DENSITY_WEIGHT = 0.5
LONE_WEIGHT = (1, 2), (6.0, 1.3)  # by px of movement: a gaze that has not moved at all shows the same vessels
ANY_SUM, FILM = 0.2, 0.44  # of the weighed sum; a film stays below the second
ALIKE = 0.7, 0.95  # correlations over which the limits ease: strangers differ more, whatever the dirt
LEEWAY = 2  # levels by which a vessel may be fainter in the other picture


def shares_only_dirt(overlay: Overlay) -> bool:
    bold = cv2.dilate((np.minimum(*overlay.widened) >= BOLD).view(np.uint8), square(3))
    lines = measure_shared_lines(overlay.a.detail, overlay.laid, overlay.overlap, bold)
    if lines.course < ANY_COURSE or overlay.movement > NEAR:
        return lines.course < ANY_COURSE
    lone = _lone_share(overlay)
    if overlay.movement > AT_REST:
        return lines.course < CLEAR_COURSE and lone > CONTRADICTED
    against = DENSITY_WEIGHT * lines.density + float(np.interp(overlay.movement, *LONE_WEIGHT)) * lone
    least_course = np.interp(overlay.correlation, ALIKE, (CLEAR_COURSE, ANY_COURSE))
    least_sum = np.interp(overlay.correlation, ALIKE, (FILM, ANY_SUM))
    return bool(lines.course < least_course or lines.course + lines.length - against < least_sum)


def _lone_share(overlay: Overlay) -> float:
    """How much of the two trees shows in one picture alone, as a stranger's vessels do between the dirt."""
    a, b = overlay.a, overlay.b
    trees = a.levels * (a.tree & overlay.overlap), overlay.lay(b.levels * b.tree) * overlay.overlap
    lone = (
        cv2.subtract(tree, other + LEEWAY) for tree, other in zip(trees, overlay.widened[::-1], strict=True)
    )
    return float(max(one.sum() for one in lone) / (sum(tree.sum() for tree in trees) + 1))
