"""The engine's graphs as plain data. python/bindings/description.cc makes these objects, and the
structs of the same names in src/model explain their fields."""

from dataclasses import dataclass
from typing import NamedTuple


class Shape(NamedTuple):
    height: int
    width: int
    channels: int

    @property
    def pixels(self) -> int:
        return self.height * self.width

    @property
    def size(self) -> int:
        return self.pixels * self.channels


@dataclass(frozen=True)
class Support:
    bins: int
    limit: float
    lowest: float  # the first bin's place, after squashing


@dataclass(frozen=True)
class TensorInfo:
    """Where a tensor lies in the flat parameters, or if it is not trainable in the statistics."""

    shape: list[int]
    offset: int
    trainable: bool
    is_hidden_matrix: bool


@dataclass(frozen=True)
class Node:
    op: str
    inputs: list[int]
    shape: Shape
    activation: str
    slope: float
    kernel: int
    stride: int
    padding: int
    operand: int | None
    row_offset: int
    constant: float
    support: Support
    encoding: str
    actions: int
    tensors: dict[str, TensorInfo]  # by name: PyTorch's own, or target_statistics


@dataclass(frozen=True)
class Graph:
    nodes: list[Node]
    outputs: list[int]
    differentiable: list[bool]  # by operand


@dataclass(frozen=True)
class Layout:
    """How many floats the two flat arrays of weights hold."""

    parameters: int
    statistics: int


@dataclass(frozen=True)
class Scaling:
    """The network sees (value - mean) * scale, by the channel of one frame."""

    mean: list[float]
    scale: list[float]


@dataclass(frozen=True)
class ModelSpec:
    layout: Layout
    representation: Graph
    dynamics: Graph
    search_reward: Graph
    search_prediction: Graph
    input_size: int
    latent_size: int
    memory_size: int
    policy_width: int
    action_dimensions: int
    real_rules: bool
    prefix_horizon: int
    history: int
    scalings: list[Scaling]


@dataclass(frozen=True)
class Block:
    call: int | None  # None for a column of the batch
    index: int  # the column, or the output's node in the call's graph
    step: int


@dataclass(frozen=True)
class Argument:
    blocks: list[Block]
    gradient_scale: float


@dataclass(frozen=True)
class Call:
    graph: Graph
    arguments: list[Argument]
    with_gradient: bool


@dataclass(frozen=True)
class LossTerm:
    call: int
    weights: list[Block]
    scale: float


@dataclass(frozen=True)
class Unroll:
    layout: Layout
    calls: list[Call]
    losses: list[LossTerm]
    root_values: Block


@dataclass(frozen=True)
class TorchOptions:
    device: str = "cpu"
    threads: int = 1
    bfloat16: bool = False
    cuda_graph: bool = False


@dataclass(frozen=True)
class OptimizerStep:
    adam: bool
    gradient_factor: float
    penalty: float
    shrink: float
    rate: float
    beta1: float
    beta2: float
    second_correction: float
    epsilon: float
    muon_rate: float
