"""Trains the vessel network. One core draws the samples while the other learns from them."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset

from retinagate.recognition.network import Network
from retinagate.recognition.vessels.vessel_network import PLANES, Subject
from retinagate.training.networks.fitting import export, fit
from retinagate.training.networks.layers import VesselNet
from retinagate.training.networks.targets import Target
from retinagate.training.networks.vessel_samples import two_samples

PAIRS = 2  # of strangers in a batch
SHARED_DIRT, PROBABILITY, SUBJECT = 5.0, 2.0, 0.15  # weights of the loss's terms


class Batches(Dataset[list[Tensor]]):
    """Seeded by the step, so that a run repeats."""

    def __init__(self, targets: Sequence[Target]) -> None:
        self._targets = targets

    def __getitem__(self, step: int) -> list[Tensor]:
        rng = np.random.default_rng(step)
        samples = [sample for _ in range(PAIRS) for sample in two_samples(self._targets, rng)]
        return [torch.from_numpy(np.array(column)) for column in zip(*samples, strict=True)]


def train_vessel_network(targets: Sequence[Target], steps: int) -> Network:
    net, batches = VesselNet(PLANES, len(Subject)), Batches(targets)
    fit(net, DataLoader(batches, None, sampler=range(steps), num_workers=1, prefetch_factor=8), steps, _loss)
    return export(net, batches[0][0][:1])


def _loss(outputs: Sequence[Tensor], target: Tensor, subject: Tensor) -> dict[str, Tensor]:
    maps, subjects, _ = (output.float() for output in outputs)
    strength, log_odds = maps.contiguous().unbind(1)
    wanted, share, weight = target.unbind(1)
    field = (weight > 0).float()
    found, true = _detail(strength, field), _detail(wanted, field)
    both = field[::2] * field[1::2]
    entropy = functional.binary_cross_entropy_with_logits(log_odds, share.clamp(0, 1), weight)
    return {
        "squared error": ((strength - wanted) ** 2 * weight).mean() * 2,
        "detail": ((1 - _correlation(found, true, weight)) * (subject == Subject.RETINA)).mean(),
        "shared dirt": SHARED_DIRT * (_correlation(found[::2], found[1::2], both) ** 2).mean(),
        "probability": PROBABILITY * entropy,
        "subject": SUBJECT * functional.cross_entropy(subjects, subject),
    }


def _detail(planes: Tensor, field: Tensor) -> Tensor:
    """Like a vessel map's detail. The local mean is taken at a quarter of the size, which is far quicker."""
    total, share = functional.avg_pool2d(torch.stack([planes * field, field]), 4)
    total, share = (functional.avg_pool2d(one, 3, 1, 1) for one in (total, share))
    mean = functional.interpolate((total / (share + 1e-3))[None], scale_factor=4, mode="bilinear")
    return planes - mean[0]


def _correlation(a: Tensor, b: Tensor, weight: Tensor) -> Tensor:
    """The floor lets the network answer a picture that shows nothing with a flat map."""
    in_a, in_b, in_both = ((product * weight).mean((1, 2)) for product in (a * a, b * b, a * b))
    return in_both / torch.sqrt((in_a + 0.002) * (in_b + 0.002))
