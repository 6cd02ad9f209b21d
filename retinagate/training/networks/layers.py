"""The shapes of the two networks. Channels come in sixteens, which onnxruntime computes at once."""

import torch
from torch import Tensor, nn
from torch.nn import functional

SURVEY = 64  # textures whose means say what a picture shows


class Convolution(nn.Module):
    """Holds its kernels as a matrix, which is the shape that the Muon optimiser takes."""

    def __init__(self, inputs: int, outputs: int, size: int = 3, stride: int = 1, dilation: int = 1) -> None:
        super().__init__()
        self.shape, self.stride, self.dilation = (outputs, size, size, inputs), stride, dilation
        fan_in = size * size * inputs
        self.weight = nn.Parameter(torch.randn(outputs, fan_in) * fan_in**-0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, planes: Tensor) -> Tensor:
        kernels = self.weight.view(self.shape).permute(0, 3, 1, 2)
        padding = (self.shape[1] - 1) // 2 * self.dilation
        return functional.conv2d(planes, kernels, self.bias, self.stride, padding, self.dilation)


class Residual(nn.Module):
    def __init__(self, channels: int, dilation: int = 1) -> None:
        super().__init__()
        self.convolution = Convolution(channels, channels, dilation=dilation)

    def forward(self, planes: Tensor) -> Tensor:
        return torch.relu(planes + self.convolution(planes))


def _halving(inputs: int, outputs: int, *dilations: int, size: int = 3) -> nn.Sequential:
    first = Convolution(inputs, outputs, size, stride=2)
    return nn.Sequential(first, nn.ReLU(), *(Residual(outputs, dilation) for dilation in dilations))


def _joined(coarse: Tensor, fine: Tensor) -> Tensor:
    return torch.relu(functional.interpolate(coarse, scale_factor=2) + fine)


def _mean_inside(planes: Tensor, mask: Tensor) -> Tensor:
    share = functional.avg_pool2d(mask, 8)
    return (planes * share).mean((2, 3)) / (share.mean((2, 3)) + 0.01)


class VesselNet(nn.Module):
    """A U-Net that does most of its work on small planes, where a wide view costs little."""

    def __init__(self, inputs: int, subjects: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(Convolution(inputs, 16), nn.ReLU())
        self.down = nn.ModuleList([_halving(16, 32), _halving(32, 48, 1), _halving(48, 64, 1, 2)])
        self.up = nn.ModuleList([Convolution(64, 48, 1), Convolution(48, 32), Convolution(32, 16)])
        self.smooth = nn.Conv2d(16, 16, 3, padding=1, groups=16)
        self.maps = nn.Conv2d(16, 2, 1)
        self.survey = nn.Sequential(Convolution(64, SURVEY, 1), nn.ReLU())
        self.subject = nn.Sequential(nn.Linear(SURVEY, 64), nn.ReLU(), nn.Linear(64, subjects))
        nn.init.dirac_(self.smooth.weight, groups=16)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        levels = [self.stem(planes)]
        for down in self.down:
            levels.append(down(levels[-1]))
        joined = levels.pop()
        survey = _mean_inside(self.survey(joined), planes[:, -1:])
        for up in self.up:
            joined = _joined(up(joined), levels.pop())
        return self.maps(torch.relu(self.smooth(joined))), self.subject(survey), survey


class PairNet(nn.Module):
    """Weighs what an aligned pair shares against what it does not, wherever that lies."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.evidence = nn.Sequential(_halving(inputs, 16, 1), _halving(16, 32, 1), _halving(32, 64, 1, 2))
        self.verdict = nn.Sequential(nn.Linear(130, 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(self, planes: Tensor) -> Tensor:
        evidence, overlap = self.evidence(planes), planes[:, -1:]
        pooled = [_mean_inside(evidence, overlap), evidence.mean((2, 3)), overlap.mean((2, 3))]
        pooled.append(
            4 * planes[:, -2:-1].amax((2, 3))
        )  # the movement, which decides how much dirt can explain
        odds: Tensor = self.verdict(torch.cat(pooled, 1))
        return odds
