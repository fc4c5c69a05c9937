"""The engine's graphs as plain data. python/bindings/description.cc makes these objects, and the
structs of the same names in src/model explain their fields."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from muzero._torch.user_modules import UserModules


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
    """Where a tensor lies in the flat parameters, or in the statistics if it is not trainable."""

    name: str
    shape: list[int]
    offset: int
    trainable: bool
    is_hidden_matrix: bool

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def place(self) -> slice:
        return slice(self.offset, self.offset + self.size)

    @property
    def is_users(self) -> bool:
        """Whether it belongs to one of the user's modules."""
        return ".module." in self.name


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
    heads: int
    constant: float
    support: Support
    encoding: str
    actions: int
    tensors: dict[str, TensorInfo]  # by name: PyTorch's own, or target_statistics
    function: str  # the graph's name


@dataclass(frozen=True)
class Graph:
    nodes: list[Node]
    outputs: list[int]
    differentiable: list[bool]  # by operand


@dataclass(frozen=True)
class Layout:
    tensors: list[TensorInfo]


@dataclass(frozen=True)
class InputPart:
    """One tensor of the observation. A frame has it as images, one after another."""

    in_bytes: bool
    images: int
    image: Shape
    # The network sees (value - mean) * scale, by image and channel.
    mean: list[float]
    scale: list[float]
    shape: Shape  # as the network sees it, with the history and the images along the channels

    @property
    def frame_bytes(self) -> int:
        return self.images * self.image.size * (1 if self.in_bytes else 4)


@dataclass(frozen=True)
class InputLayout:
    parts: list[InputPart]
    history: int
    takes_differences: bool
    has_action_planes: bool
    actions: int

    @property
    def size(self) -> int:
        return sum(part.shape.size for part in self.parts)


@dataclass(frozen=True)
class ModelSpec:
    layout: Layout
    representation: Graph
    dynamics: Graph
    search_reward: Graph
    search_prediction: Graph
    input: InputLayout
    latent_size: int
    memory_size: int
    policy_width: int
    value_width: int
    action_dimensions: int
    real_rules: bool
    learns_model: bool
    prefix_horizon: int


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
    input: InputLayout
    observation_columns: list[int]  # the first observation's, and then any next ones'


@dataclass(frozen=True)
class TorchOptions:
    device: str = "cpu"
    threads: int = 1
    bfloat16: bool = False
    cuda_graph: bool = False
    modules: "UserModules | None" = None


@dataclass(frozen=True)
class OptimizerSettings:
    """The part of an OptimizerStep that is the same for every update."""

    adam: bool
    muon: bool
    clip_norm: float
    penalty: float
    beta1: float
    beta2: float
    epsilon: float


class StepSizes(NamedTuple):
    """The rest of an OptimizerStep."""

    rate: float
    shrink: float
    second_correction: float
    muon_rate: float
