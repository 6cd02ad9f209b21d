"""The camera's round aperture, from the outline of the retina that shows in it."""

from typing import NamedTuple

import cv2
import numpy as np

from retinagate.recognition.picture.images import Array

FULL = 0.7  # share of its enclosing circle from which an outline has no shadow worth allowing for
NEAR = 0.08  # of the radius; an aperture is not quite round, nor quite in the middle
ARC = 0.25  # the share of a crescent's outline that lies on the aperture, at the least
SAMPLES = 64  # points along the outline


class Circle(NamedTuple):
    x: float
    y: float
    radius: float


def fit_aperture(outline: Array, frame_shape: tuple[int, ...]) -> Circle:
    """The smallest circle around the outline, unless the pupil's shadow has left only a crescent.

    A crescent's outer arc is the aperture's if it runs around the middle of the frame, and fits in it.
    """
    (x, y), radius = cv2.minEnclosingCircle(outline)
    middle = complex(*frame_shape[1::-1]) / 2
    if cv2.contourArea(outline) < FULL * np.pi * radius**2 and abs(complex(x, y) - middle) > NEAR * radius:
        distances = np.sort(abs(_evenly_along(outline) - middle))[-int(ARC * SAMPLES) :]
        arc = float(np.median(distances))
        if distances[0] > (1 - NEAR) * arc and (1 - NEAR) * arc < max(middle.real, middle.imag):
            return Circle(middle.real, middle.imag, arc)
    return Circle(x, y, radius)


def _evenly_along(outline: Array) -> Array:
    corners = np.append(outline, outline[:1], axis=0) @ [1, 1j]
    walked = np.append(0, abs(np.diff(corners)).cumsum())
    return np.asarray(np.interp(np.linspace(0, walked[-1], SAMPLES, endpoint=False), walked, corners))
