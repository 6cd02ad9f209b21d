"""A simulated video camera for fundus pictures: grey, 480 px, noisy and compressed."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from retinagate.evaluation.conditions import Change
from retinagate.evaluation.simulation import compress, grey, pupil_light
from retinagate.recognition.picture.field_of_view import find_field_of_view, take_view
from retinagate.recognition.picture.filters import blur, enlarge, shrink
from retinagate.recognition.picture.images import Array

SIDE, APERTURE = 480, 464  # px
RETINA = 552  # px across a photograph's field, which leaves the eye room to turn behind the aperture
LEVEL = 100  # of 255: the mean that the exposure aims at
SWING, SWING_SECONDS = 0.2, 2.7  # by which, and how slowly, the exposure hunts around that
NOISE, JPEG_QUALITY = 2.0, 85
SHADOW_EDGE = 0.2  # radii


@dataclass(frozen=True)
class Pose:
    """An eye at one moment."""

    retina: Array  # from `retina_of`
    gaze: complex = 0  # in widths of the aperture
    tilt: float = 0  # degrees
    lit: float = 1  # the share of the aperture that the pupil's shadow leaves
    towards: float = 0  # radians, where that share lies
    blur: float = 0  # sigma in px
    closed: bool = False


def retina_of(photograph: Array) -> Array:
    """Scaled once, so that a frame costs only a small warp."""
    view = take_view(photograph, find_field_of_view(photograph), RETINA)
    levels = view.green[view.field > 0]
    gain = min(LEVEL / levels.mean(), 210 / np.quantile(levels, 0.995))
    return cv2.convertScaleAbs(view.green * view.field, alpha=float(gain))


def dim_scene(photograph: Array) -> Array:
    """An everyday scene, as a lens that is focused inside an eye shows it."""
    return cv2.convertScaleAbs(blur(cv2.resize(grey(photograph), (SIDE, SIDE)), 3), alpha=0.3)


class VideoCamera:
    """With `strobe`, the emitter lights only every so many frames, and the others show a dim face."""

    def __init__(
        self, seed: int = 0, room: Array | None = None, dirt: Change | None = None, strobe: int = 1
    ) -> None:
        self.room, self.dirt, self.strobe = room, dirt, strobe
        self._random, self._count = np.random.default_rng(seed), 0

    def frame(self, pose: Pose | None, now: float, passer_by: float | None = None) -> Array:
        """`passer_by` is how far someone has come across the room, from 0 to 1."""
        self._count += 1
        if pose is None:
            picture = self._room(passer_by)
        elif self._count % self.strobe:
            picture = np.roll(_face(), int(20 * math.sin(2 * now)), 1)
        else:
            swing = 1 + SWING * math.sin(math.tau * now / SWING_SECONDS)
            picture = cv2.multiply(_behind_the_pupil(pose), _aperture(), scale=swing / 255)
        if self.dirt:
            picture = self.dirt(picture)
        top, left = self._random.integers(SIDE, size=2)
        noisy = cv2.add(picture, _grain()[top : top + SIDE, left : left + SIDE], dtype=cv2.CV_8U)
        return compress(noisy, JPEG_QUALITY)

    def _room(self, passer_by: float | None) -> Array:
        room = np.full((SIDE, SIDE), 5, np.uint8) if self.room is None else self.room
        if passer_by is None:
            return room
        shift = np.array([[1, 0, (2 * passer_by - 1) * SIDE], [0, 1, 0]], np.float32)
        return cv2.warpAffine(_face(), shift, (SIDE, SIDE), room.copy(), borderMode=cv2.BORDER_TRANSPARENT)


def _behind_the_pupil(pose: Pose) -> Array:
    if pose.closed:
        return _eyelid()
    matrix = cv2.getRotationMatrix2D((RETINA / 2, RETINA / 2), pose.tilt, 1)
    matrix[:, 2] += (SIDE - RETINA) / 2 + APERTURE * np.array([pose.gaze.real, pose.gaze.imag])
    picture = cv2.warpAffine(pose.retina, matrix, (SIDE, SIDE))
    if pose.blur:
        picture = blur(picture, pose.blur)
    if pose.lit < 1:
        light = pupil_light(shrink(_aperture(), 48) > 0, pose.lit, pose.towards, 1.0) / SHADOW_EDGE + 0.5
        picture = cv2.multiply(picture, enlarge(light.clip(0, 1), SIDE), dtype=cv2.CV_8U)
    return picture


@cache
def _aperture() -> Array:
    middle = SIDE // 2, SIDE // 2
    return cv2.circle(np.zeros((SIDE, SIDE), np.uint8), middle, APERTURE // 2, (255,), -1, cv2.LINE_AA)


@cache
def _eyelid() -> Array:
    return np.linspace(170, 90, SIDE).astype(np.uint8)[:, None].repeat(SIDE, 1)


@cache
def _face() -> Array:
    from skimage.data import astronaut  # only the demo extra has it

    return dim_scene(astronaut()[20:240, 120:340])


@cache
def _grain() -> Array:
    return np.rint(np.random.default_rng(0).normal(0, NOISE, (2 * SIDE, 2 * SIDE))).astype(np.int16)
