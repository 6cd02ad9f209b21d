"""The vessel map that steps 2 to 4 give with no network.

The vessel network learns from it, so it needs no labels. Version 0.1 stored such maps as its templates,
so the pair check and the LDA meet them in training too.
"""

import cv2
import numpy as np

from retinagate.recognition.picture.field_of_view import View
from retinagate.recognition.picture.filters import blur, enlarge, shrink, shrink_inside, shrink_mask, square
from retinagate.recognition.picture.images import Array
from retinagate.recognition.vessels.bias import correct_bias
from retinagate.recognition.vessels.lines import find_lines
from retinagate.recognition.vessels.vessel_map import SIDE, VesselMap, draw_map
from retinagate.recognition.vessels.vessel_tree import find_tree

LOCAL = 1.5  # sigma over which the contrast is evened out, in 24ths of the side
FLOOR = 0.3  # of the overall mean: keeps plain noise from being raised to full contrast
OFF_TREE = 0.9  # weight of what EM did not take for a vessel


def classical_map(view: View) -> VesselMap:
    lines = find_lines(correct_bias(view), view.field, len(view.field))
    tree = shrink(find_tree(lines).view(np.uint8) * 255, SIDE) > 100
    field, energy = shrink_mask(view.field, SIDE), shrink(lines.vesselness, SIDE)
    local = blur(np.sqrt(shrink_inside(energy, field, 24)[0]), LOCAL)
    strength = np.sqrt(energy) / enlarge(local + FLOOR * local.mean() + 1e-9, SIDE)
    strength *= np.where(tree, 1, OFF_TREE)
    # Glare and bright dust leave a flat hole, which says nothing about the eye.
    flat = (draw_map(strength, tree, np.ones_like(field)).levels == 0).view(np.uint8)
    holes: Array = cv2.dilate(cv2.erode(flat, square(3)), square(5))
    return draw_map(strength, tree, field & ~holes)
