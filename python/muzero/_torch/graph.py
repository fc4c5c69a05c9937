"""One of the engine's graphs as a PyTorch module."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from muzero._torch import running_statistics, value_iteration  # noqa: F401 (registers itself)
from muzero._torch.description import Graph, Node
from muzero._torch.operations import OPERATIONS, flat, full_precision, shaped


def make_layer(node: Node, tensors: dict[str, Tensor]) -> nn.Module:
    """The module for a node with weights. It holds these tensors themselves, not copies. They are
    in PyTorch's shapes."""
    if node.op in running_statistics.MODULES:
        return running_statistics.MODULES[node.op](node, tensors)
    channels, is_image = node.shape.channels, node.shape.pixels > 1
    layer: nn.Module
    # On the meta device nothing is drawn at random, so the user's seed stays as it was.
    with torch.device("meta"):
        if node.op == "dense":
            layer = nn.Linear(tensors["weight"].shape[1], channels, "bias" in tensors)
        elif node.op == "conv":
            window = node.kernel, node.stride, node.padding
            layer = nn.Conv2d(tensors["weight"].shape[1], channels, *window, bias="bias" in tensors)
        elif node.op == "batch_norm":
            layer = nn.BatchNorm2d(channels) if is_image else nn.BatchNorm1d(channels)
        else:
            layer = nn.GroupNorm(1, channels) if is_image else nn.LayerNorm(channels)
    if node.op == "batch_norm":
        tensors = {**tensors, "num_batches_tracked": torch.tensor(0, device="cpu")}
    layer.load_state_dict(tensors, assign=True)
    return layer


def run_layer(node: Node, layer: nn.Module, x: Tensor, *others: Tensor) -> Tensor:
    if isinstance(layer, nn.Linear | nn.Conv2d):
        if layer.weight.dtype == torch.bfloat16:
            x = x.bfloat16()
        return layer(flat(x) if node.op == "dense" else x)
    return layer(full_precision(x) if node.op == "layer_norm" else x, *others)


def activate(node: Node, x: Tensor) -> Tensor:
    if node.activation == "none":
        return x
    if node.activation == "tanh":
        return x.tanh()
    # These operations do not need their output for their own gradient.
    in_place = node.op in ("batch_norm", "add", "dense", "conv")
    if node.activation == "relu":
        return functional.relu(x, in_place)
    return functional.leaky_relu(x, node.slope)


class GraphModule(nn.Module):
    """Takes the graph's operands, and returns its outputs as flat rows."""

    def __init__(self, graph: Graph, layer_for: Callable[[Node], nn.Module]) -> None:
        super().__init__()
        self.nodes, self.outputs = graph.nodes, graph.outputs
        self.layers = nn.ModuleDict(
            {
                str(index): layer_for(node)
                for index, node in enumerate(graph.nodes)
                if node.tensors or node.op == "module"
            }
        )
        self.last_readers = {
            source: index for index, node in enumerate(graph.nodes) for source in node.inputs
        }

    def forward(self, *operands: Tensor) -> list[Tensor]:
        values: dict[int, Tensor] = {}
        for index, node in enumerate(self.nodes):
            sources = [values[source] for source in node.inputs]
            if node.operand is not None:
                sources.append(operands[node.operand])
            if str(index) in self.layers:
                x = run_layer(node, self.layers[str(index)], *sources)
            else:
                # A constant reads nothing, but must know how many rows there are.
                x = OPERATIONS[node.op](node, *(sources or operands[:1]))
            values[index] = shaped(activate(node, x), node.shape)
            for source in node.inputs:
                if self.last_readers[source] == index and source not in self.outputs:
                    values.pop(source, None)  # frees its memory early
        return [full_precision(flat(values[output])) for output in self.outputs]
