"""Fits the search index's quantiser: a projection from matching points, and lists by k-means."""

from collections.abc import Sequence

import cv2
import faiss
import numpy as np
import scipy.linalg

from retinagate.evaluation.dataset import Pair
from retinagate.evaluation.workers import Extracted, Workers
from retinagate.recognition.comparison import overlays
from retinagate.recognition.matching.keypoints import find_keypoints, unit_rows
from retinagate.recognition.matching.registration import terms
from retinagate.recognition.picture.images import Array
from retinagate.recognition.search.quantiser import BITS, Quantiser, describe_widely
from retinagate.recognition.template import Template
from retinagate.recognition.vessels.vessel_map import SIDE

DIMENSIONS, COARSE_DIMENSIONS = 96, 32
LISTS = 4096
POINTS_PER_LIST = 40  # the least that k-means needs
MOST_TEMPLATES = 2000
SAME_POINT = 2.5  # px
WELL_ALIGNED = 0.4  # correlation
TILTS = (0, -7, 7)  # degrees; the projection learns to overlook them


def fit_quantiser(templates: Sequence[Extracted], genuine: Sequence[Pair], workers: Workers) -> Quantiser:
    found = workers.pairs(matching_points, templates, templates, genuine[:MOST_TEMPLATES])
    one, other = np.concatenate([points for points in found if points is not None], axis=1)
    mean = one.mean(0)
    noise = np.cov((one - other).T)
    noise += 0.05 * noise.diagonal().mean() * np.eye(len(noise))
    gains, axes = scipy.linalg.eigh(np.cov(one.T), noise)
    projection = (axes / np.maximum(gains, 1e-9) ** 0.25)[:, : -DIMENSIONS - 1 : -1].astype(np.float32)

    usable = [stored for stored in templates if isinstance(stored, bytes)][:MOST_TEMPLATES]
    vectors = unit_rows((np.vstack(workers.map("Describing", _descriptors, usable)) - mean) @ projection)
    lists = min(LISTS, len(vectors) // POINTS_PER_LIST)
    coarse = np.ascontiguousarray(vectors[:, :COARSE_DIMENSIONS])
    # Not faiss.Kmeans, which fails once SimpleITK has loaded its own wrappers for C++ vectors.
    means, centres = faiss.Clustering(COARSE_DIMENSIONS, lists), faiss.IndexFlatIP(COARSE_DIMENSIONS)
    means.niter, means.spherical, means.seed = 10, True, 1
    means.train(coarse, centres)
    nearest = centres.search(coarse, 1)[1][:, 0]
    middles = np.zeros((lists, DIMENSIONS))
    np.add.at(middles, nearest, vectors / np.bincount(nearest)[nearest, None])
    planes = np.linalg.qr(np.random.default_rng(0).normal(size=(BITS, BITS))).Q[:DIMENSIONS]
    return Quantiser(mean, projection, centres.reconstruct_n(0, lists), planes, middles @ planes)


def matching_points(a: Template, b: Template) -> Array | None:
    """The descriptors of the same points in two captures of one eye, the second also tilted."""
    overlay = next(overlays(a, b), None)
    if overlay is None or overlay.correlation < WELL_ALIGNED:
        return None
    descriptors, places = describe_widely(a.keypoints), terms(a.keypoints.points) @ overlay.warp
    found = []
    for degrees in TILTS:
        turn = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), degrees, 1)
        tilted = find_keypoints(
            cv2.warpAffine(b.vessels.filled, turn, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
        )
        x, y = turn @ [places.real, places.imag, np.ones(len(places))]
        here, there = np.nonzero(abs((x + 1j * y)[:, None] - tilted.points) < SAME_POINT)
        found.append(np.stack([descriptors[here], describe_widely(tilted)[there]]))
    return np.concatenate(found, axis=1)


def _descriptors(stored: bytes) -> Array:
    return describe_widely(Template.from_bytes(stored).keypoints)
