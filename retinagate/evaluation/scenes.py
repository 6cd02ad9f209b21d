"""Everyday scenes as a door's camera might show them."""

from functools import cache

import cv2
import numpy as np
import skimage.data

from retinagate.recognition.picture.images import Array

SIDE = 640  # px


@cache
def unseen_photographs() -> list[Array]:
    """From scikit-image. Nothing is trained or fitted on these."""
    names = "astronaut", "brick", "camera", "chelsea", "gravel", "page", "text"
    return [getattr(skimage.data, name)() for name in names]


def everyday_scene(photographs: list[Array], seed: int) -> Array:
    """A close-up or a whole view: plain, dim or washed out, sharp or blurred, and a third in an aperture."""
    rng = np.random.default_rng(seed)
    whole = photographs[rng.integers(len(photographs))]
    side = int(min(whole.shape[:2]) * rng.uniform(0.25, 1))
    top, left = (rng.integers(length - side + 1) for length in whole.shape[:2])
    part = whole[top : top + side, left : left + side].astype(np.float32)
    scene: Array = cv2.resize(part, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    if rng.random() < 0.5:
        scene = cv2.GaussianBlur(scene, (0, 0), rng.uniform(1.5, 6))
    if (light := rng.integers(3)) == 1:
        scene *= rng.uniform(0.15, 0.4)
    elif light == 2:
        scene = (scene - scene.mean()) * rng.uniform(0.1, 0.4) + rng.uniform(90, 190)
    scene = np.atleast_3d(scene)
    if seed % 3 == 0:
        scene *= (np.hypot(*np.mgrid[:SIDE, :SIDE] - SIDE / 2) < SIDE / 2 - 10)[..., None]
    scene += rng.standard_normal((SIDE, SIDE, 1), np.float32) * rng.uniform(0, 2)
    return np.asarray(scene.clip(0, 255), np.uint8)
