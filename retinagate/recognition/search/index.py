"""The shortlist: keypoints look up their like in a faiss index, and hits that agree in place vote."""

from dataclasses import dataclass

import faiss
import numpy as np

from retinagate.recognition.matching.keypoints import TILTS, Keypoints
from retinagate.recognition.picture.images import Array
from retinagate.recognition.search.quantiser import BITS, Quantiser, describe_widely

# Each tilt of the head serves for about 10 degrees to either side. With it: the points that are looked up.
LOOKS = {0.0: 192} | dict.fromkeys(TILTS, 64)
SPARE_HITS = 1.5  # times the hits that vote are read, since the nearest do not spread evenly over the lists
PARTNERS = 6  # hits in one template that each hit is paired with
SLACK, SLACK_PER_PX = 2.5, 0.08  # how far the shifts of two hits may differ: px, and more with their distance
APART = 15.0  # px; closer hits see the same vessels, and count for less

CODE = np.dtype([("list", "<u2"), ("place", "<u2"), ("bits", "u1", BITS // 8)])


@dataclass(frozen=True)
class Search:
    length: int  # of the shortlist
    lists: int  # that each point looks in
    hits: int  # of each point, the nearest, which vote


def encode(keypoints: Keypoints, quantiser: Quantiser) -> Array:
    lists, bits = quantiser.encode(describe_widely(keypoints), 1)
    codes = np.zeros(len(lists), CODE)
    codes["list"], codes["bits"] = lists[:, 0], bits[:, 0]
    codes["place"] = keypoints.points.real + 256 * keypoints.points.imag
    return codes


class Index:
    """Holds templates by number. Not for two threads at once."""

    def __init__(self, quantiser: Quantiser) -> None:
        self._quantiser = quantiser
        # Every call names its lists, so faiss's own quantiser stays empty. An id is a number and a place.
        self._faiss = faiss.IndexBinaryIVF(faiss.IndexBinaryFlat(BITS), BITS, len(quantiser.centres))
        self._faiss.is_trained = True
        self._lists: dict[int, bytes] = {}

    def add(self, number: int, codes: Array) -> None:
        ids = codes["place"].astype(np.int64) + (number << 16)
        columns = np.ascontiguousarray(codes["bits"]), ids, codes["list"].astype(np.int64)
        self._faiss.add_core(len(codes), *map(faiss.swig_ptr, columns))  # type: ignore[attr-defined]
        self._lists[number] = codes["list"].tobytes()

    def remove(self, number: int) -> None:
        """Overwrites the template's codes, in its own lists only: `remove_ids` would read them all."""
        lists = self._faiss.invlists
        for at in np.unique(np.frombuffer(self._lists.pop(number), CODE["list"])).tolist():
            size = lists.list_size(at)
            ids = faiss.rev_swig_ptr(lists.get_ids(at), size)
            bits = faiss.rev_swig_ptr(lists.get_codes(at), size * BITS // 8).reshape(size, -1)
            for row in np.flatnonzero(ids >> 16 == number)[::-1]:
                size -= 1
                ids[row], bits[row] = ids[size], bits[size]
                ids[size] = bits[size] = 0
                self._faiss.ntotal -= 1
            lists.resize(at, size)

    def shortlist(self, probe: Keypoints, search: Search) -> list[tuple[int, float]]:
        """Numbers and their votes, the most first."""
        if not len(probe.points):
            return []
        best: dict[int, float] = {}
        for tilt in LOOKS:
            numbers, votes = _vote(*self._hits(probe, tilt, search))
            for at in np.argsort(-votes)[: search.length]:
                best[int(numbers[at])] = max(float(votes[at]), best.get(int(numbers[at]), 0))
        return sorted(best.items(), key=lambda entry: -entry[1])[: search.length]

    def _hits(self, probe: Keypoints, tilt: float, search: Search) -> tuple[Array, Array, Array]:
        """For each hit: the probe's point, set upright; the id that it found; and a weight."""
        lists, bits = self._quantiser.encode(describe_widely(probe, tilt, LOOKS[tilt]), search.lists)
        per_list = int(SPARE_HITS * search.hits / search.lists)
        order = np.argsort(lists, axis=None)  # points that share a list then find it in the cache
        distances, ids = np.empty((2, lists.size, per_list), np.int64)
        distances[order], ids[order] = self._faiss.search_preassigned(
            bits.reshape(lists.size, -1)[order], per_list, lists.reshape(-1, 1)[order], None
        )
        distances, ids = distances.reshape(len(lists), -1).clip(max=BITS // 2), ids.reshape(len(lists), -1)
        lead = np.partition(distances, search.hits)[:, search.hits, None] - distances
        points, hits = np.nonzero(lead > 0)
        upright = probe.points * complex(np.exp(-1j * tilt))
        return upright[points], ids[points, hits], lead[points, hits] ** 0.7


def _vote(points: Array, ids: Array, weights: Array) -> tuple[Array, Array]:
    """Each two hits in one template vote for it, as far as both have shifted alike."""
    order = np.argsort(ids)
    points, ids, weights = points[order], ids[order], weights[order].astype(np.float32)
    numbers, owner = np.unique(ids >> 16, return_inverse=True)
    places = ((ids & 255) + 1j * (ids >> 8 & 255)).astype(np.complex64)
    pairs = [np.flatnonzero(owner[:-step] == owner[step:]) for step in range(1, PARTNERS + 1)]
    one = np.concatenate(pairs)
    other = one + np.repeat(np.arange(1, PARTNERS + 1), [len(found) for found in pairs])
    in_probe, in_template = points[one] - points[other], places[one] - places[other]
    span = np.minimum(abs(in_probe), abs(in_template))
    error = abs(in_probe - in_template) / (SLACK + SLACK_PER_PX * span)
    agreement = np.minimum(span / APART, 1) ** 2 * np.exp(-np.minimum(error * error / 2, 30))
    return numbers, np.bincount(owner[one], weights[one] * weights[other] * agreement, len(numbers))
