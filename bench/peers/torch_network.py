"""An exported network in PyTorch, for the searches that are timed beside muzero's."""

import torch
from common import ACTIONS, ExportedModel, Layer
from torch.nn import functional


class Linear:
    """A dense or convolutional layer whose input and output are channels-last."""

    def __init__(self, layer: Layer, dtype: torch.dtype) -> None:
        self.weight, self.bias = (torch.tensor(array, dtype=dtype) for array in layer)
        if self.weight.ndim == 4:
            self.weight = self.weight.permute(0, 3, 1, 2)

    def __call__(self, x: torch.Tensor) -> torch.Tensor:
        if self.weight.ndim == 2:
            return functional.linear(x.flatten(1), self.weight, self.bias)
        image = functional.conv2d(x.permute(0, 3, 1, 2), self.weight, self.bias, padding=1)
        return image.permute(0, 2, 3, 1)


class Network:
    """The exported dynamics and prediction networks in PyTorch."""

    def __init__(self, model: ExportedModel, dtype: torch.dtype = torch.float32) -> None:
        self.convolutional = model.convolutional
        self.dynamics = [Linear(layer, dtype) for layer in model.dynamics]
        self.prediction = [Linear(layer, dtype) for layer in model.prediction]
        self.reward, self.value = Linear(model.reward, dtype), Linear(model.value, dtype)
        self.policy = Linear(model.policy, dtype)
        self.one_hot = torch.eye(ACTIONS, dtype=dtype)

    def step(self, latent: torch.Tensor, action: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Returns the next latent state, the reward, the value and the policy logits."""
        if self.convolutional:
            plane = action.to(latent.dtype).view(-1, 1, 1, 1).expand(*latent.shape[:3], 1)
            latent = torch.cat([latent, plane], -1)
            for layer in self.dynamics:
                latent = layer(latent).relu_()
            features = latent
        else:
            features = self.dynamics[0](torch.cat([latent, self.one_hot[action]], -1)).relu_()
            latent = self.dynamics[1](features).tanh_()
        hidden = latent
        for layer in self.prediction:
            hidden = layer(hidden).relu_()
        return latent, self.reward(features)[:, 0], self.value(hidden)[:, 0], self.policy(hidden)
