"""Pictures of what the matcher sees, as RGB arrays."""

import cv2
import numpy as np

from retinagate.recognition.comparison import Comparison
from retinagate.recognition.extraction import Steps
from retinagate.recognition.matching.features import FEATURES
from retinagate.recognition.matching.overlay import Overlay
from retinagate.recognition.matching.registration import grid, terms
from retinagate.recognition.model import Model
from retinagate.recognition.picture.filters import enlarge, shrink
from retinagate.recognition.picture.images import Array, to_eight_bits
from retinagate.recognition.rates import threshold
from retinagate.recognition.segmentation import Segmentation
from retinagate.recognition.vessels.vessel_map import SIDE

PANEL = 480  # px
TITLE = 34  # px above a panel
ROW = 34  # px of a feature's line
FOR, AGAINST, WHITE = (90, 200, 120), (240, 100, 90), (255, 255, 255)


def steps_picture(frame: Array, found: Segmentation) -> Array:
    view, lines = found.view, found.lines
    marked = np.dstack([_stretched(view.green, view.field)] * 3)
    marked[found.tree] = 255, 60, 60
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    panels = {
        "Field of view": cv2.warpAffine(to_eight_bits(frame), view.to_frame, view.field.shape, flags=flags),
        "Green channel, N4 bias corrected": _stretched(found.corrected, view.field),
        "Equalised": _stretched(lines.contrast.equalised, view.field),
        "Distance map": _stretched(lines.contrast.distance, view.field),
        "Vesselness": _stretched(np.sqrt(lines.vesselness), view.field),
        "The vessel network's prior": _stretched(found.prior, view.field),
        "EM tree, length filtered": found.tree.view(np.uint8) * 255,
        "Tree on the eye": marked,
    }
    return _sheet([_panel(title, image) for title, image in panels.items()], 4)


def comparison_picture(
    a: Steps, b: Steps, result: Comparison, overlay: Overlay | None, model: Model
) -> Array:
    panels = []
    for name, steps in ("A", a), ("B", b):
        panels += [
            _panel(name, _stretched(steps.corrected, steps.view.field)),
            _panel(f"{name}: what the network takes for vessels", _brightened(steps.map.levels)),
            _panel("The eyes could not be aligned", np.zeros_like(steps.map.levels)),
        ]
    if overlay:
        panels[2] = _panel("Aligned: A magenta, B green, both white", overlay_picture(overlay))
        panels[5] = _panel("Movement from A to B; dirt has none", _movement(overlay))
    return np.vstack([_sheet(panels, 3), _features(result, model)])


def overlay_picture(overlay: Overlay) -> Array:
    a, b = overlay.a.levels.astype(np.float32), overlay.lay(overlay.b.levels.astype(np.float32))
    return _brightened(np.dstack([a, b, a]))


def small_picture(frame: Array) -> Array:
    """Fits in the side of a vessel map."""
    size = (np.array(frame.shape[1::-1]) * SIDE / max(frame.shape[:2])).clip(1).astype(int)
    return cv2.resize(to_eight_bits(frame), size.tolist(), interpolation=cv2.INTER_AREA)


def png(picture: Array) -> bytes:
    return cv2.imencode(".png", picture[..., ::-1] if picture.ndim == 3 else picture)[1].tobytes()


def _brightened(levels: Array) -> Array:
    return cv2.convertScaleAbs(levels**1.5, alpha=9)


def _movement(overlay: Overlay) -> Array:
    image = np.dstack([enlarge(_brightened(overlay.a.levels) // 2, PANEL)] * 3)
    starts = grid(8)[shrink(overlay.overlap, 8) > 0.5]
    for ends in np.column_stack([starts, terms(starts) @ overlay.warp]) * PANEL / SIDE:
        start, end = ((round(point.real), round(point.imag)) for point in ends)
        cv2.circle(image, start, 3, (255, 200, 60), cv2.FILLED, cv2.LINE_AA)
        cv2.line(image, start, end, (255, 200, 60), 1, cv2.LINE_AA)
    return image


def _features(result: Comparison, model: Model) -> Array:
    """A line to each feature: its value, what it measures, and the points that it gives the score."""
    image = np.full((ROW * (len(FEATURES) + 3), 3 * PANEL, 3), 32, np.uint8)
    points = model.points(np.array(list(result.features.values())))
    explanation = (
        f"It starts at {result.score - points.sum():.1f}, and each feature adds its points. "
        "The features overlap, so some subtract what others count twice."
        if points.any()
        else "No feature was measured, because the eyes could not be aligned."
    )
    verdict = "Match" if result.match else "No match"
    _write(
        image, f"{verdict}: the score is {result.score:.1f}, and a match needs {threshold():.0f}.", 12, ROW
    )
    _write(
        image,
        explanation,
        12,
        2 * ROW,
    )
    for row, ((name, value), added) in enumerate(zip(result.features.items(), points, strict=True), 3):
        y, length = ROW * row + 10, int(440 * abs(added) / max(abs(points).max(), 1))
        for text, x in (name, 12), (f"{value:.2f}", 170), (FEATURES[name], 260), (f"{added:+.1f}", 900):
            _write(image, text, x, y)
        cv2.rectangle(image, (980, y - 16), (980 + length, y), FOR if added > 0 else AGAINST, cv2.FILLED)
    return image


def _stretched(image: Array, field: Array) -> Array:
    low, high = np.percentile(image[field > 0], (0.5, 99.7))
    return np.asarray(((image - low) / (high - low + 1e-9)).clip(0, 1) * 255 * field, np.uint8)


def _panel(title: str, image: Array) -> Array:
    panel = np.full((TITLE + PANEL, PANEL, 3), 32, np.uint8)
    panel[TITLE:] = np.atleast_3d((shrink if len(image) > PANEL else enlarge)(image, PANEL))
    _write(panel, title, 8, 24)
    return panel


def _write(image: Array, text: str, x: int, y: int) -> None:
    cv2.putText(image, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.65, WHITE, 1, cv2.LINE_AA)


def _sheet(panels: list[Array], columns: int) -> Array:
    return np.vstack([np.hstack(panels[at : at + columns]) for at in range(0, len(panels), columns)])
