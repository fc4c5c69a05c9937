"""A model's weights on a device, flat as the engine holds them, and layers that view them."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from muzero._torch.description import Graph, Layout, Node, TensorInfo
from muzero._torch.device import Device
from muzero._torch.graph import GraphModule, make_layer

Floats = NDArray[np.float32]


def matrix_of(flat: Tensor, info: TensorInfo) -> Tensor:
    """A view with a row for each output channel."""
    return flat[info.offset : info.offset + math.prod(info.shape)].view(info.shape[0], -1)


def view_of(flat: Tensor, info: TensorInfo) -> Tensor:
    """In PyTorch's shape. A convolution's weight stays channels-last in memory."""
    tensor = flat[info.offset : info.offset + math.prod(info.shape)].view(info.shape)
    return tensor.permute(0, 3, 1, 2) if tensor.dim() == 4 else tensor


def to_host(tensor: Tensor) -> Floats:
    return tensor.detach().cpu().contiguous().numpy()


class FlatWeights:
    def __init__(self, layout: Layout, device: Device, linear_bfloat16: bool = False) -> None:
        self.parameters = device.zeros(layout.parameters)
        self.statistics = device.zeros(layout.statistics)
        self._linear = self.parameters.bfloat16() if linear_bfloat16 else self.parameters
        # By the operation, and the offset of its first tensor.
        self._layers: dict[tuple[str, int], tuple[Node, nn.Module]] = {}

    def load(self, parameters: Floats, statistics: Floats) -> None:
        """In place, so that the layers and any CUDA graph see the new weights."""
        self.parameters.copy_(torch.from_numpy(parameters))
        self.statistics.copy_(torch.from_numpy(statistics))
        if self._linear is not self.parameters:
            self._linear.copy_(self.parameters)

    def module(self, graph: Graph, training: bool = False) -> GraphModule:
        """Graphs that use the same weights share their layers."""
        return GraphModule(graph, self._layer_for).train(training)

    def trainable(self) -> list[tuple[TensorInfo, Tensor]]:
        """The parameters of all the modules made so far."""
        return [
            (info, layer.get_parameter(name))
            for node, layer in self._layers.values()
            for name, info in node.tensors.items()
            if info.trainable
        ]

    def _layer_for(self, node: Node) -> nn.Module:
        key = node.op, next(iter(node.tensors.values())).offset
        if key not in self._layers:
            parameters = self._linear if node.op in ("dense", "conv") else self.parameters
            tensors = {
                name: view_of(parameters if info.trainable else self.statistics, info)
                for name, info in node.tensors.items()
            }
            self._layers[key] = node, make_layer(node, tensors)
        return self._layers[key][1]
