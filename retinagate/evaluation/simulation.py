"""Simulated captures: the sample eye for the demo, and what gaze, light and other cameras do to a picture."""

from functools import cache

import cv2
import numpy as np

from retinagate.recognition.picture.field_of_view import find_field_of_view, take_view
from retinagate.recognition.picture.filters import shrink
from retinagate.recognition.picture.images import Array


@cache
def _sample() -> Array:
    from skimage.data import retina  # only the demo extra has it

    return shrink(retina(), 1024)


def sample_eye(n: int = 0) -> Array:
    """The CC0 retina of scikit-image (0), its mirror (1), and their quarter turns: eight different eyes."""
    return np.ascontiguousarray(np.rot90(_sample()[:, :: -1 if n % 2 else 1], n // 2))


def recapture(image: Array, seed: int) -> Array:
    """The same eye a moment later: a little shifted and tilted, in other light, with new noise."""
    rng = np.random.default_rng(seed)
    moved = move(image, rng.uniform(-5, 5), rng.uniform(0.97, 1.03), tuple(rng.uniform(-0.03, 0.03, 2)))
    light = rng.uniform(0.8, 1.1) * (1 + rng.uniform(-0.15, 0.15) * _ramp(image, rng.uniform(0, 2 * np.pi)))
    return _pixels(moved * light + 1.5 * rng.standard_normal(image.shape, np.float32))


def move(image: Array, degrees: float = 0, scale: float = 1, shift: tuple[float, ...] = (0, 0)) -> Array:
    """Turns and scales about the centre; `shift` is a share of the width and the height."""
    height, width = image.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, scale)
    matrix[:, 2] += np.multiply(shift, (width, height))
    return cv2.warpAffine(image, matrix, (width, height))


def magnify(image: Array, scale: float) -> Array:
    """Scales the retina behind an aperture that stays as it is."""
    moved = move(image, scale=scale)
    return cv2.bitwise_and(moved, moved, mask=(grey(image) > 4).view(np.uint8))


def grey(image: Array) -> Array:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image


def expose(image: Array, factor: float) -> Array:
    return cv2.convertScaleAbs(image, alpha=factor)


def shade(image: Array, angle: float) -> Array:
    """Puts the third of the frame that lies towards `angle` (radians) in a quarter of the light."""
    return _pixels(image * (1 - 0.75 * np.clip((_ramp(image, angle) - 1 / 3) * 15 + 0.5, 0, 1)))


def pupil_shadow(image: Array, leaves: float, angle: float, edge: float = 0, pupil: float = 1) -> Array:
    """The shadow of a pupil that is off the camera's axis."""
    light = pupil_light(shrink(grey(image), 96) > 8, leaves, angle, pupil)
    light = (cv2.resize(light, image.shape[1::-1]) / (edge + 1e-3) + 0.5).clip(0, 1)
    return _pixels(image * (light[..., None] if image.ndim == 3 else light))


def pupil_light(field: Array, leaves: float, angle: float, pupil: float) -> Array:
    """The distance inside the shadow's edge, in radii of the field. A share `leaves` of the field is lit.

    The light lies towards `angle` (radians). The edge curves around it, or around the shadow if `pupil` is
    negative, and is the straighter the further `pupil` is from 0.
    """
    rows, columns = np.nonzero(field)
    y, x = np.indices(field.shape)
    places = (x - columns.mean()) / np.ptp(columns) * 2 + 1j * (y - rows.mean()) / np.ptp(rows) * 2
    inwards = -np.sign(pupil) * abs(places - pupil * np.exp(1j * angle))
    return np.asarray(inwards - np.quantile(inwards[rows, columns], 1 - leaves), np.float32)


def infrared_video(image: Array) -> Array:
    """A frame of a cheap infrared video camera: small, grey, soft, flat, noisy and compressed."""
    scale = 480 / min(image.shape[:2])
    small = cv2.resize(grey(image), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    soft = cv2.GaussianBlur(small.astype(np.float32), (0, 0), 1.2)
    noise = np.random.default_rng(int(small.sum())).normal(0, 2.5, small.shape)
    return compress(_pixels((soft - soft.mean()) / 2 + 60 + noise), 70)


def compress(image: Array, quality: int) -> Array:
    file = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(file, cv2.IMREAD_UNCHANGED))


def narrow_infrared(image: Array) -> Array:
    """A grey square around the optic disc, half the field wide, and moved inwards until retina fills it."""
    size = 128
    view = take_view(image, find_field_of_view(image), size)
    bright = cv2.GaussianBlur(view.green, (0, 0), 3) - cv2.GaussianBlur(view.green, (0, 0), 10)
    y, x = np.unravel_index((bright * cv2.erode(view.field, np.ones((13, 13)))).argmax(), bright.shape)
    corners = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]]) * size / 4
    centre = np.array([x, y]) - size / 2
    while np.hypot(*(centre + corners).T).max() > size / 2:
        centre *= 0.97
    (left, top), (right, bottom) = (
        (view.to_frame @ [*(centre + size / 2 + corner), 1]).clip(0).astype(int) for corner in corners[::3]
    )
    return grey(image)[top:bottom, left:right]


def _ramp(image: Array, angle: float) -> Array:
    """Runs from -1 to 1 across the frame, in a shape that multiplies it."""
    y, x = (np.linspace(-1, 1, n, dtype=np.float32) for n in image.shape[:2])
    ramp: Array = np.add.outer(y * float(np.sin(angle)), x * float(np.cos(angle)))
    return ramp[..., None] if image.ndim == 3 else ramp


def _pixels(values: Array) -> Array:
    return cv2.convertScaleAbs(np.maximum(values, 0))
