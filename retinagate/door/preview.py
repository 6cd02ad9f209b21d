"""What the camera sees, for the screen of whoever holds it. It is biometric data, and is never stored."""

import base64
from typing import Any

import cv2
import numpy as np

from retinagate.door.sight import Examined
from retinagate.recognition.picture.images import Array, thumbnail, to_eight_bits
from retinagate.recognition.quality import ENROLMENT_CLARITY

WIDTH = 480  # px along the longer side
VESSELS = (120, 255, 0, 200)  # blue, green, red and opacity


def quality_of(clarity: float) -> int:
    """From 0 to 100. An enrolment needs 50."""
    return int(min(100, 50 * clarity / ENROLMENT_CLARITY))


def preview(image: Array, sight: Examined | None) -> dict[str, Any]:
    """`vessels` is transparent, and lies exactly over `picture`. Without a sight nobody is there."""
    scale = WIDTH / max(image.shape[:2])
    size = round(image.shape[1] * scale), round(image.shape[0] * scale)
    sample = to_eight_bits(np.ascontiguousarray(thumbnail(image, 2 * WIDTH)))
    small = cv2.resize(sample, size, interpolation=cv2.INTER_AREA)
    vessels = None
    if sight and (steps := sight.steps) and sight.template:
        tree = cv2.resize(steps.map.tree, steps.view.green.shape)
        laid = cv2.warpAffine(tree, steps.view.to_frame * scale, size)
        vessels = data_url(laid[..., None] * np.array(VESSELS, np.uint8), "png")
    return {
        "picture": data_url(small[..., ::-1] if small.ndim == 3 else small, "jpeg"),
        "vessels": vessels,
        "eye": sight is not None,
        "good": sight is not None and sight.trouble is None,
        "quality": quality_of(sight.clarity if sight else 0),
        "focus": sight and round(100 * sight.clarity, 1),  # as in `camera check`; it has no ceiling
        "hint": sight and sight.hint,
        "advice": sight.advice if sight else "Look into the camera.",
    }


def data_url(image: Array, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(cv2.imencode(f'.{kind}', image)[1].data).decode()}"
