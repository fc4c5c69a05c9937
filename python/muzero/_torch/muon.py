"""Muon's step for one matrix, as in src/simd/muon.cc."""

import math

import torch
from torch import Tensor

LINEAR, CUBIC, QUINTIC = 3.4445, -4.775, 2.0315
ITERATIONS = 4
LEAST_NORM = 1e-15


def orthogonalized(matrix: Tensor) -> Tensor:
    """The matrix with all its singular values brought near 1, by a Newton-Schulz iteration."""
    if matrix.shape[0] < matrix.shape[1]:
        return orthogonalized(matrix.T).T
    x = matrix / torch.linalg.norm(matrix).clamp_min(LEAST_NORM)
    for _ in range(ITERATIONS):
        gram = x.T @ x
        x = LINEAR * x + x @ (CUBIC * gram + QUINTIC * gram @ gram)
    return x


def muon_change(gradients: Tensor, momentum: Tensor, beta1: float, rate: Tensor) -> Tensor:
    """What to subtract from the weights. The momentum already includes these gradients."""
    direction = orthogonalized(torch.lerp(momentum, gradients, 1 - beta1))
    norm = torch.linalg.norm(direction).clamp_min(1)
    return direction * (rate * math.sqrt(direction.numel()) / norm)
