"""Pictures of what the matcher sees, as RGB arrays."""

import cv2
import numpy as np

from retinagate.recognition.comparison import Comparison
from retinagate.recognition.extraction import Steps
from retinagate.recognition.matching.overlay import Overlay
from retinagate.recognition.picture.filters import enlarge, shrink
from retinagate.recognition.picture.images import Array, to_eight_bits
from retinagate.recognition.rates import threshold
from retinagate.recognition.vessels.vessel_map import SIDE

PANEL = 480  # px
TITLE = 34  # px above a panel


def steps_picture(frame: Array, steps: Steps) -> Array:
    field, green = steps.view.field, _stretched(steps.view.green, steps.view.field)
    marked = np.dstack([green] * 3)
    marked[steps.tree] = 255, 60, 60
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    panels = {
        "Field of view": cv2.warpAffine(to_eight_bits(frame), steps.view.to_frame, field.shape, flags=flags),
        "Green channel": green,
        "N4 bias corrected": _stretched(steps.corrected, field),
        "Equalised": _stretched(steps.contrast.equalised, field),
        "Distance map": _stretched(steps.contrast.distance, field),
        "Vesselness": _stretched(np.sqrt(steps.vesselness), field),
        "EM tree, length filtered": steps.tree.view(np.uint8) * 255,
        "Tree on the eye": marked,
    }
    return _sheet([_panel(title, image) for title, image in panels.items()], 4)


def comparison_picture(a: Steps, b: Steps, result: Comparison, overlay: Overlay | None) -> Array:
    first, second = (_stretched(steps.corrected, steps.view.field) for steps in (a, b))
    panels = [_panel("A", first), _panel("B", second)]
    if overlay is None:
        panels += [_panel("The eyes could not be aligned", np.zeros_like(first))] * 3
    else:
        laid = overlay.lay(shrink(second, SIDE).astype(np.float32))
        squares = np.add.outer(*[np.arange(SIDE) // 24] * 2) % 2 & (
            overlay.lay(shrink(b.view.field, SIDE)) > 0
        )
        panels += [
            _panel(
                "Aligned: squares of A and B in turn",
                np.where(squares, laid, shrink(first, SIDE)).astype(np.uint8),
            ),
            _panel("Vessels: A magenta, B green, both white", overlay_picture(overlay)),
            _panel("Agree green, differ red, left out blue", _agreement(overlay)),
        ]
    return _sheet([*panels, _features(result)], 3)


def overlay_picture(overlay: Overlay) -> Array:
    a, b = overlay.a.levels.astype(np.float32), overlay.lay(overlay.b.levels.astype(np.float32))
    return np.asarray(cv2.convertScaleAbs(np.dstack([a, b, a]) ** 1.5, alpha=9))


def png(picture: Array) -> bytes:
    return cv2.imencode(".png", picture[..., ::-1] if picture.ndim == 3 else picture)[1].tobytes()


def _agreement(overlay: Overlay) -> Array:
    a, b = overlay.evidence
    product = cv2.GaussianBlur(a * b, (0, 0), 1.5)
    signed = np.sign(product) * np.sqrt(abs(product)) * 200
    return np.dstack([-signed, signed, overlay.suspect * 160.0]).clip(0, 255).astype(np.uint8)


def _features(result: Comparison) -> Array:
    image = np.zeros((PANEL, PANEL, 3), np.uint8)
    for row, (name, value) in enumerate(result.features.items()):
        y = 40 + 44 * row
        _write(image, name, 12, y)
        _write(image, f"{value:+.2f}", 150, y)
        cv2.rectangle(image, (230, y - 16), (230 + int(230 * max(value, 0)), y), (90, 160, 255), cv2.FILLED)
    verdict = "Match" if result.match else "No match"
    return _panel(f"{verdict}: score {result.score:.1f}, needs {threshold():.0f}", image)


def _stretched(image: Array, field: Array) -> Array:
    low, high = np.percentile(image[field > 0], (0.5, 99.7))
    return np.asarray(((image - low) / (high - low + 1e-9)).clip(0, 1) * 255 * field, np.uint8)


def _panel(title: str, image: Array) -> Array:
    panel = np.full((TITLE + PANEL, PANEL, 3), 32, np.uint8)
    panel[TITLE:] = np.atleast_3d((shrink if len(image) > PANEL else enlarge)(image, PANEL))
    _write(panel, title, 8, 24)
    return panel


def _write(image: Array, text: str, x: int, y: int) -> None:
    cv2.putText(image, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.65, (255, 255, 255), 1, cv2.LINE_AA)


def _sheet(panels: list[Array], columns: int) -> Array:
    return np.vstack([np.hstack(panels[at : at + columns]) for at in range(0, len(panels), columns)])
