"""An agent's networks as PyTorch modules, which need nothing of the engine to run."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

Node = dict[str, Any]


def flat(x: Tensor) -> Tensor:
    return x if x.dim() == 2 else x.permute(0, 2, 3, 1).flatten(1)


def shaped(x: Tensor, shape: tuple[int, int, int]) -> Tensor:
    """Vectors have two dimensions, and images four with the channels second."""
    if shape[0] * shape[1] == 1:
        return flat(x)
    return x if x.dim() == 4 else x.reshape(-1, *shape).permute(0, 3, 1, 2)


def layer_of(node: Node, weights: dict[str, Tensor]) -> nn.Module:
    op, channels, image = node["op"], node["shape"][2], node["shape"][0] * node["shape"][1] > 1
    layer: nn.Module
    # On the meta device nothing is drawn at random, so the user's seed stays as it was.
    with torch.device("meta"):
        if op == "dense":
            layer = nn.Linear(weights["weight"].shape[1], channels, "bias" in weights)
        elif op == "conv":
            weights["weight"] = weights["weight"].permute(0, 3, 1, 2).contiguous()
            kernel, stride, padding = node["window"]
            layer = nn.Conv2d(
                weights["weight"].shape[1],
                channels,
                kernel,
                stride,
                padding,
                bias="bias" in weights,
            )
        elif op == "batch_norm":
            layer = nn.BatchNorm2d(channels) if image else nn.BatchNorm1d(channels)
        else:
            layer = nn.GroupNorm(1, channels) if image else nn.LayerNorm(channels)
    if op == "batch_norm":
        weights["num_batches_tracked"] = torch.tensor(0)
    layer.load_state_dict(weights, assign=True)
    return layer


class Graph(nn.Module):
    def __init__(self, network: dict[str, Any], name: str) -> None:
        super().__init__()
        self.nodes, self.outputs = network[name]
        self.actions = network["choices"]
        self.layers = nn.ModuleDict()
        for index, node in enumerate(self.nodes):
            weights = {
                key.rpartition(".")[2]: torch.tensor(np.frombuffer(data, np.float32).reshape(shape))
                for key, (shape, data) in network["tensors"].items()
                if key.startswith(f"{name}.{index}.")
            }
            if weights:
                self.layers[str(index)] = layer_of(node, weights)

    def forward(self, inputs: list[Tensor], action: Tensor | None = None) -> list[Tensor]:
        values: list[Tensor] = []
        for index, node in enumerate(self.nodes):
            sources = [values[i] for i in node["inputs"]] or [inputs[index].flatten(1)]
            x = shaped(self._apply_node(index, node, sources, action), node["shape"])
            if node["activation"] == "tanh":
                x = x.tanh()
            elif node["activation"] != "none":
                x = functional.leaky_relu(x, node["slope"]) if node["slope"] else x.relu()
            values.append(x)
        return [flat(values[i]) for i in self.outputs]

    def _apply_node(
        self, index: int, node: Node, sources: list[Tensor], action: Tensor | None
    ) -> Tensor:
        op, x = node["op"], sources[0]
        height, width, _ = node["shape"]
        kernel = node["window"][0]
        if str(index) in self.layers:
            return self.layers[str(index)](flat(x) if op == "dense" else x)
        if op == "with_action" and action is not None and node["board"]:
            places = torch.arange(height * width, device=x.device) % self.actions
            plane = (action[:, None] == places).to(x.dtype)
            return torch.cat([x, shaped(plane, (height, width, 1))], 1)
        if op == "with_action" and action is not None:
            code = (
                action[:, None] == torch.arange(self.actions, device=x.device)
                if node["one_hot"]
                else action[:, None]
            )
            code = (action if action.dim() == 2 else code).to(x.dtype)
            return torch.cat(
                [x, code if x.dim() == 2 else code[:, :, None, None].expand(-1, -1, height, width)],
                1,
            )
        if op.startswith("lstm"):
            entering, kept, candidate, shown = x.chunk(4, 1)
            if op == "lstm_output":
                return shown.sigmoid() * sources[1].tanh()
            return kept.sigmoid() * sources[1] + entering.sigmoid() * candidate.tanh()
        if op == "rescale":
            low, high = flat(x).amin(1, True), flat(x).amax(1, True)
            return (flat(x) - low) / (high - low).clamp_min(1e-5)
        if op in ("max_pool", "avg_pool"):
            pool = functional.max_pool2d if op == "max_pool" else functional.avg_pool2d
            return pool(x if x.dim() == 4 else x[:, :, None, None], *node["window"])
        if op == "space_to_depth":
            return flat(x).unflatten(1, (height, kernel, width, -1)).transpose(2, 3).flatten(1)
        if op == "concat":
            return torch.cat([flat(part) if height * width == 1 else part for part in sources], 1)
        return x + sources[1] if op == "add" else x


def decode(head: Tensor, bins: int, lowest: float) -> Tensor:
    if bins == 1:
        return head[:, 0]
    squashed = head.softmax(1) @ torch.linspace(lowest, -lowest, bins, device=head.device)
    root_less_one = 2 * squashed.abs() / (1.002 + (1.002**2 + 0.004 * squashed.abs()).sqrt())
    return squashed.sign() * root_less_one * (root_less_one + 2)


class Representation(nn.Module):
    """From one tensor for each part of the observation, with images channels last, to latents."""

    def __init__(self, network: dict[str, Any]) -> None:
        super().__init__()
        self.graph = Graph(network, "representation")
        for part, (mean, scale) in enumerate(network["scalings"]):
            action_planes = self.graph.nodes[part]["shape"][2] - len(mean) * network["history"]
            self.register_buffer(
                f"mean{part}", torch.tensor(mean * network["history"] + [0.0] * action_planes)
            )
            self.register_buffer(
                f"scale{part}", torch.tensor(scale * network["history"] + [1.0] * action_planes)
            )

    def forward(self, *observation: Tensor) -> Tensor:
        inputs = []
        for part, x in enumerate(observation):
            mean, scale = self.get_buffer(f"mean{part}"), self.get_buffer(f"scale{part}")
            inputs.append((x.reshape(x.shape[0], -1, mean.shape[0]).to(mean.dtype) - mean) * scale)
        return self.graph(inputs)[0]


class Dynamics(nn.Module):
    """From latents and actions, counted from 0, to next latents, rewards and discounts."""

    def __init__(self, network: dict[str, Any]) -> None:
        super().__init__()
        self.graph = Graph(network, "dynamics")
        self.head = Graph(network, "reward")
        self.support = network["reward_support"]
        self.discount = network["discount"]
        self.predicts_turn, self.predicts_end = network["edge_heads"]

    def forward(self, latent: Tensor, action: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        next_latent, features = self.graph([latent], action)
        head, *others = self.head([features])
        reward = decode(head, *self.support)
        discount = torch.full_like(reward, self.discount)
        if self.predicts_turn:
            discount = torch.where(others[0][:, 0] > others[0][:, 1], -discount, discount)
        if self.predicts_end:
            discount = discount * others[-1].softmax(1)[:, 0]
        return next_latent, reward, discount


class PrefixDynamics(nn.Module):
    """From latents, actions and the LSTM's memory to next latents, value prefixes and memory."""

    def __init__(self, network: dict[str, Any]) -> None:
        super().__init__()
        self.graph = Graph(network, "dynamics")
        self.head = Graph(network, "reward")
        self.support = network["reward_support"]

    def forward(
        self, latent: Tensor, action: Tensor, memory: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        next_latent, features = self.graph([latent], action)
        head, memory = self.head([features, *memory.chunk(2, 1)])
        return next_latent, decode(head, *self.support), memory


class Prediction(nn.Module):
    """From latents to policy logits and values."""

    def __init__(self, network: dict[str, Any]) -> None:
        super().__init__()
        self.graph = Graph(network, "prediction")
        self.support = network["value_support"]

    def forward(self, latent: Tensor) -> tuple[Tensor, Tensor]:
        logits, head = self.graph([latent])
        return logits, decode(head, *self.support)


def modules_of(network: dict[str, Any]) -> nn.ModuleDict:
    kinds: dict[str, type[nn.Module]] = {"representation": Representation, "prediction": Prediction}
    if not network["real_rules"]:
        kinds["dynamics"] = PrefixDynamics if network["memory"] else Dynamics
    return nn.ModuleDict({name: kind(network) for name, kind in kinds.items()}).eval()
