"""Small image operations that several steps share."""

import cv2
import numpy as np

from retinagate.recognition.picture.images import Array

# Freeing one large block makes glibc keep freed memory for reuse. Otherwise it hands each working array
# back to the kernel, and page faults take a fifth of the time.
np.empty(24 << 20, np.uint8)


def shrink(image: Array, side: int) -> Array:
    return cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)


def shrink_mask(mask: Array, side: int) -> Array:
    """1 on the pixels that lie wholly inside the mask."""
    return np.asarray(shrink(mask * 255, side) > 250).view(np.uint8)


def enlarge(image: Array, side: int) -> Array:
    return cv2.resize(image, (side, side))


def blur(image: Array, sigma: float) -> Array:
    reach = 2 * int(2.5 * sigma + 0.5) + 1  # OpenCV's own choice, four sigmas, costs twice the time
    return cv2.GaussianBlur(image, (reach, reach), sigma)


def square(width: float) -> Array:
    """A structuring element of the nearest odd width."""
    side = int(width) // 2 * 2 + 1
    return np.ones((side, side), np.uint8)


def disc(width: float) -> Array:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, square(width).shape)


def long_parts(mask: Array, shortest: float) -> Array:
    """The length filter: the connected parts whose bounding box has a diagonal of at least `shortest` px."""
    count, labels = cv2.connectedComponents(mask.view(np.uint8))
    places = np.flatnonzero(mask)  # OpenCV's own boxes visit the background too, in thrice the time
    parts = np.asarray(labels, np.int32).ravel()[places]
    height, width = (_extents(along, parts, count) for along in np.divmod(places, mask.shape[1]))
    kept = np.zeros(mask.shape, bool)
    kept.ravel()[places] = (np.hypot(width, height) >= shortest)[parts]
    return kept


def _extents(along: Array, parts: Array, count: int) -> Array:
    first, last = np.full(count, along.max(initial=0)), np.zeros(count, along.dtype)
    np.minimum.at(first, parts, along)
    np.maximum.at(last, parts, along)
    return np.asarray(last - first + 1)


def shrink_inside(image: Array, field: Array, side: int) -> tuple[Array, Array]:
    """A small copy of the field alone, carried on past its edge; and each pixel's share of field."""
    weight = field.astype(np.float32)
    total, share = shrink(image * weight, side), shrink(weight, side)
    around = (blur(total, side / 40) + 1e-4 * total.sum() / share.sum()) / (blur(share, side / 40) + 1e-4)
    return total + around * (1 - share), share
