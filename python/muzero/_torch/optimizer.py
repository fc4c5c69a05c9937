"""The optimiser's step, as in src/simd/simd_learner.cc. It reads nothing back from the device."""

import torch
from torch import Tensor

from muzero._torch.description import OptimizerSettings
from muzero._torch.device import Device
from muzero._torch.muon import muon_change
from muzero._torch.weights import Placement


class Optimizer:
    def __init__(
        self, settings: OptimizerSettings, parameters: Tensor, places: Placement, device: Device
    ) -> None:
        self._settings, self._parameters, self._places = settings, parameters, places
        self.gradients = device.zeros(places.size)
        self.first_moment = device.zeros(places.size)
        self.second_moment = device.zeros(places.size)

    def gradient_norm(self) -> Tensor:
        return self.gradients.dot(self.gradients).sqrt()

    def step(self, sizes: Tensor) -> Tensor:
        """`sizes` holds a StepSizes. Returns the gradients' norm before clipping."""
        settings, parameters, gradients = self._settings, self._parameters, self.gradients
        first, second = self.first_moment, self.second_moment
        rate, shrink, second_correction, muon_rate = sizes.unbind()
        norm = self.gradient_norm()
        if settings.clip_norm > 0:
            gradients.mul_(settings.clip_norm / norm.clamp_min(settings.clip_norm))
        gradients.add_(parameters, alpha=settings.penalty)
        parameters.mul_(shrink)
        if not settings.adam:
            parameters.sub_(rate * first.mul_(settings.beta1).add_(gradients))
            return norm
        first.lerp_(gradients, 1 - settings.beta1)
        second.mul_(settings.beta2).addcmul_(gradients, gradients, value=1 - settings.beta2)
        spread = second.sqrt().mul_(second_correction).add_(settings.epsilon)
        change = torch.div(first, spread, out=spread).mul_(rate)
        for info in self._places.tensors:
            if settings.muon and info.is_hidden_matrix:
                matrix_gradients, momentum, matrix_change = (
                    self._places.matrix(flat, info) for flat in (gradients, first, change)
                )
                matrix_change.copy_(
                    muon_change(matrix_gradients, momentum, settings.beta1, muon_rate)
                )
        parameters.sub_(change)
        return norm
