"""A model's weights on a device, in two flat arrays, and layers that view them."""

import math
from collections.abc import Iterable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from muzero._torch.description import Graph, Layout, Node, TensorInfo, TorchOptions
from muzero._torch.device import Device
from muzero._torch.graph import GraphModule, make_layer

Floats = NDArray[np.float32]
# In floats. cuBLAS may fault on a tensor that does not start on 16 bytes, and is fastest at 256.
ALIGNMENT = 64


def aligned(size: int) -> int:
    return math.ceil(size / ALIGNMENT) * ALIGNMENT


def in_torch_shape(values: Tensor, info: TensorInfo) -> Tensor:
    """A view of one of the engine's layers' tensors. A convolution's stays channels-last."""
    tensor = values.view(info.shape)
    return tensor.permute(0, 3, 1, 2) if tensor.dim() == 4 and not info.is_users else tensor


def to_host(tensor: Tensor) -> Floats:
    return tensor.detach().cpu().contiguous().numpy()


def load_into(tensor: Tensor, stored: Tensor) -> None:
    """Integer buffers are rounded, since averaging may have left them slightly off."""
    tensor.detach().copy_(stored if tensor.is_floating_point() else stored.round())


class Placement:
    """Where tensors lie in a flat array on the device. The engine's arrays have no gaps, and here
    each tensor is aligned. The gaps hold zeros."""

    def __init__(self, tensors: Iterable[TensorInfo]) -> None:
        self.tensors = list(tensors)
        self._places: dict[str, slice] = {}
        self.size = 0
        for info in self.tensors:
            self._places[info.name] = slice(self.size, self.size + info.size)
            self.size += aligned(info.size)

    def place_of(self, info: TensorInfo) -> slice:
        return self._places[info.name]

    def view(self, flat: Tensor, info: TensorInfo) -> Tensor:
        return in_torch_shape(flat[self.place_of(info)], info)

    def matrix(self, flat: Tensor, info: TensorInfo) -> Tensor:
        """A view with a row for each output channel."""
        return flat[self.place_of(info)].view(info.shape[0], -1)

    def write(self, flat: Tensor, values: Floats) -> None:
        """In place, so that the layers and any CUDA graph see the new values."""
        spread = np.zeros(self.size, np.float32)
        for info in self.tensors:
            spread[self.place_of(info)] = values[info.place]
        flat.copy_(torch.from_numpy(spread))

    def read(self, flat: Tensor) -> Floats:
        spread = to_host(flat)
        return np.concatenate([spread[:0], *(spread[self.place_of(info)] for info in self.tensors)])


class FlatWeights:
    def __init__(
        self, layout: Layout, device: Device, options: TorchOptions, training: bool = False
    ) -> None:
        self.parameter_places = Placement(info for info in layout.tensors if info.trainable)
        self.statistic_places = Placement(info for info in layout.tensors if not info.trainable)
        self.parameters = device.zeros(self.parameter_places.size)
        self.statistics = device.zeros(self.statistic_places.size)
        # Training keeps float32 weights, and lets autocast round them.
        rounds_weights = options.bfloat16 and not training
        self._linear = self.parameters.bfloat16() if rounds_weights else self.parameters
        self._training = training
        # By the operation, and the name of its first tensor.
        self._layers: dict[tuple[str, str], tuple[Node, nn.Module]] = {}
        self.users_modules = options.modules and options.modules.copy_to(device.device)
        if self.users_modules:
            self.users_modules.keep_parameters_in_place()
        for info, tensor in self._users_tensors(self.parameter_places):
            tensor.data = self.parameter_places.view(self.parameters, info)

    def write_parameters(self, values: Floats) -> None:
        self.parameter_places.write(self.parameters, values)
        if self._linear is not self.parameters:
            self._linear.copy_(self.parameters)

    # The buffers of the user's modules are copied and not viewed, since they may be integers.
    def write_statistics(self, values: Floats) -> None:
        self.statistic_places.write(self.statistics, values)
        for info, buffer in self._users_tensors(self.statistic_places):
            load_into(buffer, self.statistic_places.view(self.statistics, info))

    def read_statistics(self) -> Floats:
        for info, buffer in self._users_tensors(self.statistic_places):
            self.statistic_places.view(self.statistics, info).copy_(buffer)
        return self.statistic_places.read(self.statistics)

    def module(self, graph: Graph) -> GraphModule:
        """Graphs that use the same weights share their layers."""
        return GraphModule(graph, self._layer_for).train(self._training)

    def trainable(self) -> list[tuple[TensorInfo, Tensor]]:
        """The parameters of all the modules made so far."""
        return self._users_tensors(self.parameter_places) + [
            (info, layer.get_parameter(name))
            for node, layer in self._layers.values()
            for name, info in node.tensors.items()
            if info.trainable
        ]

    def host_statistics(self) -> list[TensorInfo]:
        """The statistics that the engine updates on the host, in the modules made so far."""
        return [
            info
            for node, _ in self._layers.values()
            for info in node.tensors.values()
            if not info.trainable and node.op != "batch_norm"
        ]

    def _users_tensors(self, places: Placement) -> list[tuple[TensorInfo, Tensor]]:
        if not self.users_modules:
            return []
        tensors = self.users_modules.tensors()
        return [(info, tensors[info.name]) for info in places.tensors if info.is_users]

    def _layer_for(self, node: Node) -> nn.Module:
        if node.op == "module" and self.users_modules:
            return self.users_modules.layer(node)
        key = node.op, next(iter(node.tensors.values())).name
        if key not in self._layers:
            parameters = self._linear if node.op in ("dense", "conv") else self.parameters
            tensors = {
                name: self.parameter_places.view(parameters, info)
                if info.trainable
                else self.statistic_places.view(self.statistics, info)
                for name, info in node.tensors.items()
            }
            self._layers[key] = node, make_layer(node, tensors)
        return self._layers[key][1]
