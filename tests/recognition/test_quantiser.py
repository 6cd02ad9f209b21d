import faiss
import numpy as np

from retinagate.recognition.matching.keypoints import unit_rows
from retinagate.recognition.model import shipped_model


def test_each_point_gets_its_nearest_lists_in_order():
    quantiser = shipped_model().quantiser
    descriptors = unit_rows(
        np.random.default_rng(0).normal(size=(64, len(quantiser.mean))).astype(np.float32)
    )
    coarse = unit_rows((descriptors - quantiser.mean) @ quantiser.projection)[:, : quantiser.centres.shape[1]]
    _, nearest = faiss.knn(coarse.copy(), quantiser.centres, 4, faiss.METRIC_INNER_PRODUCT)
    assert np.array_equal(quantiser.encode(descriptors, 4)[0], nearest)
