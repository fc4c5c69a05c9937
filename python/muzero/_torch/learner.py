"""The engine's Learner interface (src/model/learner.h), in PyTorch."""

import contextlib
import zlib
from collections.abc import Iterator

import torch
from torch import Tensor

from muzero._torch.description import Block, OptimizerSettings, StepSizes, TorchOptions, Unroll
from muzero._torch.device import Device
from muzero._torch.optimizer import Optimizer
from muzero._torch.weights import FlatWeights, Floats, to_host


class Values:
    """The columns of a batch and the outputs of the calls so far, each as [step, row, values]."""

    def __init__(self, columns: list[Tensor]) -> None:
        self._rows = columns[0].shape[1]
        self._arrays: dict[tuple[int | None, int], Tensor] = {
            (None, index): column for index, column in enumerate(columns)
        }

    def add(self, call: int, node: int, rows: Tensor) -> None:
        self._arrays[call, node] = rows.unflatten(0, (-1, self._rows))

    def rows_of(self, blocks: list[Block]) -> Tensor:
        first = blocks[0]
        array = self._arrays[first.call, first.index]
        if blocks == [Block(first.call, first.index, step) for step in range(len(array))]:
            return array.flatten(0, 1)  # no copy
        return torch.cat([self._arrays[block.call, block.index][block.step] for block in blocks])


class Learner:
    """Runs the calls of an Unroll, and lets autograd differentiate them. The engine works out each
    step's coefficients, so both back ends follow the same optimiser."""

    def __init__(self, unroll: Unroll, optimizer: OptimizerSettings, options: TorchOptions) -> None:
        self.unroll, self._options = unroll, options
        self.records = options.cuda_graph
        self.device = Device(options, self.records)
        with self.device.in_use():
            self.weights = FlatWeights(unroll.layout, self.device, options, training=True)
            self._modules = [self.weights.module(call.graph) for call in unroll.calls]
            self._trainable = self.weights.trainable()
            self._places = self.weights.parameter_places
            self.optimizer = Optimizer(
                optimizer, self.weights.parameters, self._places, self.device
            )
        # The engine reads and writes these by name, and the statistics too.
        self._arrays = {
            "parameters": self.weights.parameters,
            "gradients": self.optimizer.gradients,
            "first_moment": self.optimizer.first_moment,
            "second_moment": self.optimizer.second_moment,
        }

    def read(self, name: str) -> Floats:
        with self.device.in_use():
            if name == "statistics":
                return self.weights.read_statistics()
            return self._places.read(self._arrays[name])

    def write(self, name: str, values: Floats) -> None:
        with self.device.in_use():
            if name == "statistics":
                self.weights.write_statistics(values)
            else:
                self._places.write(self._arrays[name], values)

    def compute_gradients(self, columns: list[Floats]) -> Floats:
        with self.device.in_use(), self.seeded_by(columns):
            on_device = [torch.from_numpy(array).to(self.device.device) for array in columns]
            return to_host(self.differentiate(on_device))

    def gradient_norm(self) -> float:
        with self.device.in_use():
            return self.optimizer.gradient_norm().item()

    def step(self, sizes: StepSizes) -> None:
        with self.device.in_use():
            self.optimizer.step(torch.tensor(sizes, dtype=torch.float32, device=self.device.device))

    @contextlib.contextmanager
    def seeded_by(self, batch: list[Floats]) -> Iterator[None]:
        """The user's modules may draw random numbers, as dropout does. On the CPU these follow from
        the batch, so that a run repeats across resumes and the user's generator stays as it was."""
        if self._options.modules is None or self.device.is_cuda:
            yield
            return
        seed = 0
        for array in batch:
            seed = zlib.crc32(array.data, seed)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            yield

    def differentiate(self, columns: list[Tensor]) -> Tensor:
        """Sets the optimiser's gradients. Returns each loss term, and then each row's root value."""
        with torch.enable_grad():
            values = Values(columns)
            # With its cache, autocast would sum a weight's gradients over the steps in bfloat16.
            with torch.autocast(
                self.device.device.type, torch.bfloat16, self._options.bfloat16, cache_enabled=False
            ):
                self._run_calls(values)
            losses = torch.stack(self._loss_terms(values))
            gradients = torch.autograd.grad(
                losses.sum(), [tensor for _, tensor in self._trainable], materialize_grads=True
            )
        for (info, _), gradient in zip(self._trainable, gradients, strict=True):
            self._places.view(self.optimizer.gradients, info).copy_(gradient)
        if self.weights.users_modules:
            self.weights.users_modules.restore_buffers()
        return torch.cat([losses.detach(), values.rows_of([self.unroll.root_values]).flatten()])

    def _run_calls(self, values: Values) -> None:
        for number, (call, module) in enumerate(zip(self.unroll.calls, self._modules, strict=True)):
            with torch.set_grad_enabled(call.with_gradient):
                operands = []
                for argument, flows in zip(call.arguments, call.graph.differentiable, strict=True):
                    rows = values.rows_of(argument.blocks)
                    if not flows:
                        rows = rows.detach()
                    elif argument.gradient_scale != 1:
                        rows = torch.lerp(rows.detach(), rows, argument.gradient_scale)
                    operands.append(rows)
                for node, output in zip(call.graph.outputs, module(*operands), strict=True):
                    values.add(number, node, output)

    def _loss_terms(self, values: Values) -> list[Tensor]:
        terms = []
        for term in self.unroll.losses:
            node = self.unroll.calls[term.call].graph.outputs[0]
            losses = values.rows_of([Block(term.call, node, i) for i in range(len(term.weights))])
            terms.append(term.scale * (losses * values.rows_of(term.weights)).sum())
        return terms
