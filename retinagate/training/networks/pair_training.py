"""Trains the pair check."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader, IterableDataset

from retinagate.recognition.matching.pair_check import PLANES, pair_planes
from retinagate.recognition.network import Network
from retinagate.training.networks.fitting import adopt, export, fit
from retinagate.training.networks.layers import PairNet
from retinagate.training.networks.pair_samples import AlignedPair, Lesson, lessons

BATCH = 32
IMPOSTOR_WEIGHT = 5.0  # a false match is the worse fault
# The LDA needs log odds far from 0, where cross-entropy no longer tells a good answer from a better one.
SURE, PLAIN_WEIGHT = 16.0, 0.08
CONTINUED = 0.5  # the pace for a network that was trained before


class Lessons(IterableDataset[Lesson]):
    def __init__(self, pairs: Sequence[AlignedPair]) -> None:
        self._pairs = pairs

    def __iter__(self) -> Iterator[Lesson]:
        return lessons(self._pairs, np.random.default_rng(0))


def train_pair_check(pairs: Sequence[AlignedPair], steps: int, start: Network | None = None) -> Network:
    net = PairNet(PLANES)
    if start:
        adopt(net, start)
    fit(
        net,
        DataLoader(Lessons(pairs), BATCH, num_workers=1, prefetch_factor=8),
        steps,
        _loss,
        CONTINUED if start else 1,
    )
    a, b, overlap = pairs[0].planes.astype(np.float32)
    return export(net, torch.from_numpy(pair_planes(a, b, overlap, 0)[None]))


def _loss(log_odds: Tensor, genuine: Tensor, plain: Tensor) -> dict[str, Tensor]:
    log_odds = log_odds.float()[:, 0]
    return {
        "genuine": (functional.softplus(-log_odds) * genuine).mean(),
        "plain": PLAIN_WEIGHT
        * (functional.softplus(SURE - torch.where(genuine, log_odds, -log_odds)) * plain).mean(),
        "impostor": IMPOSTOR_WEIGHT * (functional.softplus(log_odds) * ~genuine).mean(),
    }
