"""Step 1: find the retina in the frame, and scale its green channel to a square of one size.

The square holds the camera's aperture. A retina that fills a rectangular frame gets the scale that it
would have in the round aperture around that frame.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from retinagate.errors import UnusableImage
from retinagate.recognition.picture.aperture import Circle, fit_aperture
from retinagate.recognition.picture.filters import square
from retinagate.recognition.picture.images import Array, thumbnail, thumbnail_step, white_level

THUMBNAIL = 192  # px along the frame
CORNER = 0.04  # side of the patches that show the surround, as a share of the frame's
SURROUND_STEP = 0.12  # the field starts this far from the surround's level towards its own
NOISE = 2  # levels by which an even surround varies, once smoothed
LIFTED_STEP = 8  # levels by which the retina must lie above a grey surround
BLACK = 0.12  # of the retina's level: corners this dark are a surround for certain
PAPER = 232  # a margin this white, as around a scan or a screenshot, is no part of the picture
MIN_SIDE = 16  # px of the thumbnail
CONVEX = 0.97  # share of its hull that an aperture fills
RIM = 0.006  # of the diameter: the aperture's soft edge, left out
MIN_FIELD = 0.04  # share of the frame
NO_RETINA = "No retina is in view. Look straight into the camera, close up."


@dataclass(frozen=True)
class FieldOfView:
    """In the frame's pixels."""

    outline: Array  # of the retina that shows
    aperture: Circle


@dataclass(frozen=True)
class View:
    green: Array  # float32, 0 to 1
    field: Array  # uint8, 1 on the retina
    to_frame: Array  # 2 x 3 matrix from these pixels to the frame's
    placement: tuple[float, ...]  # the square's left, top, width and height, as shares of the frame's


def find_field_of_view(frame: Array) -> FieldOfView:
    small = np.ascontiguousarray(thumbnail(frame, THUMBNAIL))
    step = thumbnail_step(frame, THUMBNAIL)
    outline = _outline(cv2.convertScaleAbs(small, alpha=255 / white_level(frame)))
    outline = (outline * step + step // 2).astype(np.float32)
    return FieldOfView(outline, fit_aperture(outline, frame.shape))


def take_view(frame: Array, found: FieldOfView, size: int) -> View:
    x, y, radius = found.aperture
    scale = 2 * radius / size
    to_frame = np.array([[scale, 0, x - radius + scale / 2], [0, scale, y - radius + scale / 2]])
    field: Array = np.zeros((size, size), np.uint8)
    corners = (found.outline - to_frame[:, 2]) / scale
    cv2.fillPoly(field, [np.rint(corners * 16).astype(np.int32)], (1,), shift=4)
    field = cv2.erode(field, square(RIM * size + 2), borderValue=(0,))
    if cv2.countNonZero(field) < MIN_FIELD * field.size:
        raise UnusableImage(NO_RETINA, "no_retina")
    green = _resample_green(frame, to_frame, size) * np.float32(1 / white_level(frame))
    height, width = frame.shape[:2]
    placement = (x - radius) / width, (y - radius) / height, 2 * radius / width, 2 * radius / height
    return View(green, field, to_frame, placement)


def _outline(small: Array) -> Array:
    """The outline of what differs from the surround, or of the frame if there is no surround."""
    if min(small.shape[:2]) < MIN_SIDE:
        raise UnusableImage(NO_RETINA, "no_retina")
    channels = cv2.split(cv2.medianBlur(small, 3))
    brightest, darkest = np.maximum.reduce(channels), np.minimum.reduce(channels)
    left, top, width, height = cv2.boundingRect(_without_captions(darkest < PAPER))
    if min(width, height) < MIN_SIDE:
        raise UnusableImage(NO_RETINA, "no_retina")
    right, bottom = left + width - 1, top + height - 1
    for level in brightest, 255 - darkest:  # a dark surround, or a white one
        if (outline := _against_surround(level[top : bottom + 1, left : right + 1])) is not None:
            return np.asarray(np.add(outline, (left, top)))
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]])


def _against_surround(level: Array) -> Array | None:
    """The outline of what is brighter than the corners, if they show a surround."""
    height, width = level.shape
    n = max(2, int(CORNER * min(height, width)))
    corners = np.stack([level[:n, :n], level[:n, -n:], level[-n:, :n], level[-n:, -n:]]).reshape(4, -1)
    darkest, _, surround, _ = np.sort(np.sort(corners)[:, n * n // 2]).tolist()  # one may hold a caption
    retina = _retina_level(level)
    # A sensor's black level may lift the surround to grey. It then shows by being even, but for noise.
    even = np.count_nonzero(abs(corners - np.int16(surround)) <= NOISE) > 0.7 * corners.size
    if surround > min(0.5 * retina, 64) and not (even and surround < retina - LIFTED_STEP):
        return None
    inside = _without_captions(level > surround + max(NOISE + 1, SURROUND_STEP * (retina - surround)))
    regions, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outline = max(regions, key=cv2.contourArea, default=None)
    if outline is None or (area := cv2.contourArea(outline)) < MIN_FIELD * inside.size:
        raise UnusableImage(NO_RETINA, "no_retina")
    # Dim, uneven corners may be retina too. An aperture then shows by its clean, convex edge.
    doubtful = surround > BLACK * retina and surround - darkest > NOISE
    if doubtful and area < CONVEX * cv2.contourArea(cv2.convexHull(outline)):
        return None
    return outline[:, 0]


def _retina_level(level: Array) -> float:
    """A typical level of the retina: in the middle or, if a shadow lies there, wherever it is lit."""
    height, width = level.shape
    middle = np.sort(level[height // 4 : -height // 4 : 2, width // 4 : -width // 4 : 2], axis=None)
    whole = np.sort(level[::4, ::4], axis=None)
    return float(max(middle[middle.size * 2 // 3], whole[int(whole.size * (1 - 2 * MIN_FIELD))] * 0.8))


def _without_captions(mask: Array) -> Array:
    """Also cuts off the notch that marks the top of a camera's aperture."""
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, square(max(mask.shape) / 20))


def _resample_green(frame: Array, to_frame: Array, size: int) -> Array:
    green = frame[..., 1] if frame.ndim == 3 else frame
    # Four to nine source pixels for each result pixel average out the noise; reading more only costs time.
    step = max(1, int(to_frame[0, 0] / 2))
    green = np.ascontiguousarray(green[::step, ::step]).astype(np.float32)
    matrix = to_frame / step
    if matrix[0, 0] > 1.1:
        green = cv2.GaussianBlur(green, (3, 3), 0.42 * matrix[0, 0])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(green, matrix, (size, size), flags=flags, borderMode=cv2.BORDER_REPLICATE)
