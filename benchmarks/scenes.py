"""Everyday scenes from photographs that the vessel network was not trained on."""

from functools import cache

import cv2
import numpy as np
import skimage.data
from matplotlib.cbook import get_sample_data
from sklearn.datasets import load_sample_images

import retinagate
from retinagate.recognition.picture.images import read_image

SIDE = 640
SPOILS = {
    "plain": lambda scene, rng: scene,
    "dim": lambda scene, rng: scene * rng.uniform(0.15, 0.4),
    "blurred": lambda scene, rng: cv2.GaussianBlur(scene, (0, 0), rng.uniform(1.5, 6)),
    "washed out": lambda scene, rng: (scene - scene.mean()) * rng.uniform(0.1, 0.4) + rng.uniform(90, 190),
    "dim and blurred": lambda scene, rng: SPOILS["dim"](SPOILS["blurred"](scene, rng), rng),
    "washed out and blurred": lambda scene, rng: SPOILS["washed out"](SPOILS["blurred"](scene, rng), rng),
}


@cache
def photographs():
    names = "astronaut", "brick", "camera", "chelsea", "gravel", "page", "text"
    portrait = read_image(get_sample_data("grace_hopper.jpg", asfileobj=False))
    return [*(getattr(skimage.data, name)() for name in names), portrait, *load_sample_images().images]


def scene(seed):
    """A close-up or a whole view, spoiled in one way; every third is seen through a round aperture."""
    rng = np.random.default_rng(seed)
    whole = photographs()[rng.integers(len(photographs()))]
    side = int(min(whole.shape[:2]) * rng.uniform(0.25, 1))
    top, left = (rng.integers(length - side + 1) for length in whole.shape[:2])
    part = cv2.resize(
        whole[top : top + side, left : left + side], (SIDE, SIDE), interpolation=cv2.INTER_CUBIC
    )
    spoiled = np.atleast_3d(SPOILS[rng.choice(list(SPOILS))](part.astype(np.float32), rng))
    if seed % 3 == 0:
        spoiled = spoiled * (np.hypot(*np.mgrid[:SIDE, :SIDE] - SIDE / 2) < SIDE / 2 - 10)[..., None]
    return (spoiled + rng.normal(0, rng.uniform(0, 2), (SIDE, SIDE, 1))).clip(0, 255).astype(np.uint8)


def clarity_of_scene(seed):
    """None for a scene that is refused."""
    try:
        return retinagate.extract(scene(seed)).clarity
    except retinagate.UnusableImage:
        return None
