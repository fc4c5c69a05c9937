"""The operations that read running statistics. The engine updates those, and these only use them."""

import math

import torch
from torch import Tensor, nn

from muzero._torch.description import Node
from muzero._torch.operations import cross_entropy, full_precision

STANDARDIZED_LIMIT = 5
# src/model/adaptive_support.cc explains these.
REACH = 6
SMOOTHING = 0.2
LEAST_UNIT = 1e-20


class Standardize(nn.Module):
    running_mean: Tensor
    running_var: Tensor

    def __init__(self, node: Node, tensors: dict[str, Tensor]) -> None:
        super().__init__()
        for name, tensor in tensors.items():
            self.register_buffer(name, tensor)

    def forward(self, x: Tensor) -> Tensor:
        by_channel = (-1, 1, 1) if x.dim() == 4 else (-1,)
        scaled = (x - self.running_mean.view(by_channel)) / self.running_var.sqrt().view(by_channel)
        return scaled.clamp(-STANDARDIZED_LIMIT, STANDARDIZED_LIMIT)


class AdaptiveSupport(nn.Module):
    """Bins at centre + unit * sinh(u), as in src/model/adaptive_support.h."""

    target_statistics: Tensor
    sinh_by_bin: Tensor

    def __init__(self, node: Node, tensors: dict[str, Tensor]) -> None:
        super().__init__()
        statistics, bins = tensors["target_statistics"], node.support.bins
        self.node = node
        self.spacing = 2 * REACH / (bins - 3)
        u = self.spacing * (torch.arange(bins, device=statistics.device) - (bins - 1) / 2)
        self.register_buffer("target_statistics", statistics)
        self.register_buffer("sinh_by_bin", u.sinh(), persistent=False)

    def unit(self) -> Tensor:
        centre, deviation, least, greatest = self.target_statistics.unbind()
        furthest = torch.maximum(greatest - centre, centre - least)
        return torch.maximum(deviation, furthest / math.sinh(REACH)).clamp_min(LEAST_UNIT)


def moved_along_sinh(units: Tensor, step: float) -> Tensor:
    """sinh(asinh(units) + step), in operations that every exporter knows."""
    return units * math.cosh(step) + (1 + units * units).sqrt() * math.sinh(step)


class AdaptiveExpectedValue(AdaptiveSupport):
    def forward(self, logits: Tensor) -> Tensor:
        centre, _, least, greatest = self.target_statistics.unbind()
        unit = self.unit()
        lowest = moved_along_sinh((least - centre) / unit, -2 * self.spacing)
        highest = moved_along_sinh((greatest - centre) / unit, 2 * self.spacing)
        units = torch.minimum(torch.maximum(self.sinh_by_bin, lowest), highest)
        smoothing_factor = 1 + 2 * SMOOTHING * (math.cosh(self.spacing) - 1)
        mean_units = (full_precision(logits).softmax(1) * units).sum(1, keepdim=True)
        return centre + unit / smoothing_factor * mean_units


class AdaptiveCrossEntropy(AdaptiveSupport):
    def forward(self, logits: Tensor, target: Tensor) -> Tensor:
        units = (target - self.target_statistics[0]) / self.unit()
        inner = self.sinh_by_bin[1:-1]
        # The target's fractional bin index is the sum of the share of each gap that it has passed.
        place = 1 + ((units - inner[:-1]) / inner.diff()).clamp(0, 1).sum(1, keepdim=True)
        bins = torch.arange(len(self.sinh_by_bin), device=place.device)
        two_hot = (1 - (place - bins).abs()).clamp_min(0)
        neighbours = two_hot.roll(1, 1) + two_hot.roll(-1, 1)
        smoothed = (1 - 2 * SMOOTHING) * two_hot + SMOOTHING * neighbours
        return cross_entropy(self.node, logits, smoothed)


MODULES = {
    "standardize": Standardize,
    "adaptive_expected_value": AdaptiveExpectedValue,
    "adaptive_cross_entropy": AdaptiveCrossEntropy,
}
