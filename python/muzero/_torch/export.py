"""An agent's networks as ordinary PyTorch modules, which need nothing of the engine to run."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from muzero._torch.description import ModelSpec, Node, TensorInfo
from muzero._torch.graph import GraphModule, make_layer
from muzero._torch.user_modules import UserModules
from muzero._torch.weights import Floats, in_torch_shape, load_into

LayerFor = Callable[[Node], nn.Module]


class Representation(nn.Module):
    """From one tensor for each part of the observation, with images channels last, to latents."""

    def __init__(self, spec: ModelSpec, layer_for: LayerFor) -> None:
        super().__init__()
        self.graph = GraphModule(spec.representation, layer_for)
        self.layout = spec.input
        for part, layout in enumerate(spec.input.parts):
            mean, scale = layout.mean * spec.input.history, layout.scale * spec.input.history
            action_planes = layout.shape.channels - len(mean)
            self.register_buffer(f"mean{part}", torch.tensor(mean + [0.0] * action_planes))
            self.register_buffer(f"scale{part}", torch.tensor(scale + [1.0] * action_planes))

    def forward(self, *observation: Tensor) -> Tensor:
        parts = []
        for part, x in enumerate(observation):
            mean, scale = self.get_buffer(f"mean{part}"), self.get_buffer(f"scale{part}")
            pixels = x.reshape(x.shape[0], -1, mean.shape[0]).to(mean.dtype)
            pixels = (pixels - mean) * scale
            if self.layout.takes_differences:
                channels = len(self.layout.parts[part].mean)
                earlier = channels * (self.layout.history - 1)
                changes = pixels[:, :, :earlier] - pixels[:, :, channels : channels + earlier]
                pixels = torch.cat([changes, pixels[:, :, earlier:]], 2)
            parts.append(pixels.flatten(1))
        return self.graph(torch.cat(parts, 1))[0]


class Dynamics(nn.Module):
    """From latents and actions, counted from 0, to next latents, rewards and discounts."""

    def __init__(self, spec: ModelSpec, layer_for: LayerFor) -> None:
        super().__init__()
        self.graph = GraphModule(spec.dynamics, layer_for)
        self.head = GraphModule(spec.search_reward, layer_for)

    def forward(self, latent: Tensor, action: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        next_latent, features = self.graph(latent, action)
        reward, discount, *_ = self.head(features)
        return next_latent, reward[:, 0], discount[:, 0]


class PrefixDynamics(nn.Module):
    """From latents, actions and the LSTM's memory to next latents, value prefixes and memory."""

    def __init__(self, spec: ModelSpec, layer_for: LayerFor) -> None:
        super().__init__()
        self.graph = GraphModule(spec.dynamics, layer_for)
        self.head = GraphModule(spec.search_reward, layer_for)
        self.horizon = spec.prefix_horizon

    def forward(
        self, latent: Tensor, action: Tensor, memory: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        next_latent, features = self.graph(latent, action)
        # The search's memory ends with the prefix so far and its step count. Passing a prefix of 0
        # makes the decoded reward the whole prefix, and a count past the horizon prevents a reset.
        zero = torch.zeros_like(memory[:, :1])
        prefix, _, memory = self.head(features, torch.cat([memory, zero, zero + self.horizon], 1))
        return next_latent, prefix[:, 0], memory[:, :-2]


class Prediction(nn.Module):
    """From latents to policy logits and values."""

    def __init__(self, spec: ModelSpec, layer_for: LayerFor) -> None:
        super().__init__()
        self.graph = GraphModule(spec.search_prediction, layer_for)

    def forward(self, latent: Tensor) -> tuple[Tensor, Tensor]:
        logits, value = self.graph(latent)
        return logits, value[:, 0]


def modules_of(
    spec: ModelSpec, parameters: Floats, statistics: Floats, users: UserModules | None
) -> nn.ModuleDict:
    def stored(info: TensorInfo) -> Tensor:
        values = torch.from_numpy((parameters if info.trainable else statistics)[info.place])
        return in_torch_shape(values, info).clone(memory_format=torch.contiguous_format)

    copies = users and users.copy_to(torch.device("cpu"))
    if copies:
        tensors = copies.tensors()
        for info in spec.layout.tensors:
            if info.is_users:
                load_into(tensors[info.name], stored(info))

    def layer_for(node: Node) -> nn.Module:
        if node.op == "module" and copies:
            return copies.layer(node)
        return make_layer(node, {name: stored(info) for name, info in node.tensors.items()})

    modules: dict[str, nn.Module] = {
        "representation": Representation(spec, layer_for),
        "prediction": Prediction(spec, layer_for),
    }
    if spec.learns_model:
        kind = PrefixDynamics if spec.prefix_horizon > 0 else Dynamics
        modules["dynamics"] = kind(spec, layer_for)
    return nn.ModuleDict(modules).eval()
