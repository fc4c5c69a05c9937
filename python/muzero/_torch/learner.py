"""The engine's Learner interface (src/model/learner.h), in PyTorch."""

import torch
from torch import Tensor

from muzero._torch.description import Block, OptimizerStep, TorchOptions, Unroll
from muzero._torch.device import Device
from muzero._torch.muon import muon_change
from muzero._torch.weights import FlatWeights, Floats, matrix_of, to_host, view_of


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

    def __init__(self, unroll: Unroll, options: TorchOptions) -> None:
        self._unroll = unroll
        self._bfloat16 = options.bfloat16
        self._device = Device(options)
        with self._device.in_use():
            self._weights = FlatWeights(unroll.layout, self._device)
            self._modules = [self._weights.module(call.graph, True) for call in unroll.calls]
            self._trainable = self._weights.trainable()
            # The engine reads and writes these by name.
            self._arrays = {
                "parameters": self._weights.parameters,
                "statistics": self._weights.statistics,
                "gradients": self._device.zeros(unroll.layout.parameters),
                "first_moment": self._device.zeros(unroll.layout.parameters),
                "second_moment": self._device.zeros(unroll.layout.parameters),
            }

    def read(self, name: str) -> Floats:
        with self._device.in_use():
            return to_host(self._arrays[name])

    def write(self, name: str, values: Floats) -> None:
        with self._device.in_use():
            self._arrays[name].copy_(torch.from_numpy(values))

    def compute_gradients(self, columns: list[Floats]) -> Floats:
        """Returns each loss term, followed by each row's root value."""
        with self._device.in_use(gradients=True):
            values = Values([self._device.upload(torch.from_numpy(array)) for array in columns])
            # With its cache, autocast would sum a weight's gradients over the steps in bfloat16.
            with torch.autocast(
                self._device.device.type, torch.bfloat16, self._bfloat16, cache_enabled=False
            ):
                self._run_calls(values)
            losses = torch.stack(self._loss_terms(values))
            gradients = torch.autograd.grad(
                losses.sum(), [tensor for _, tensor in self._trainable], materialize_grads=True
            )
            for (info, _), gradient in zip(self._trainable, gradients, strict=True):
                view_of(self._arrays["gradients"], info).copy_(gradient)
            root_values = values.rows_of([self._unroll.root_values]).flatten()
            return to_host(torch.cat([losses, root_values]))

    def _run_calls(self, values: Values) -> None:
        for number, (call, module) in enumerate(
            zip(self._unroll.calls, self._modules, strict=True)
        ):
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
        for term in self._unroll.losses:
            node = self._unroll.calls[term.call].graph.outputs[0]
            losses = values.rows_of([Block(term.call, node, i) for i in range(len(term.weights))])
            terms.append(term.scale * (losses * values.rows_of(term.weights)).sum())
        return terms

    def gradient_norm(self) -> float:
        with self._device.in_use():
            gradients = self._arrays["gradients"]
            return gradients.dot(gradients).sqrt().item()

    def step(self, step: OptimizerStep) -> None:
        with self._device.in_use():
            parameters, gradients = self._arrays["parameters"], self._arrays["gradients"]
            first, second = self._arrays["first_moment"], self._arrays["second_moment"]
            gradients.mul_(step.gradient_factor).add_(parameters, alpha=step.penalty)
            parameters.mul_(step.shrink)
            if not step.adam:
                parameters.sub_(first.mul_(step.beta1).add_(gradients), alpha=step.rate)
                return
            first.lerp_(gradients, 1 - step.beta1)
            second.mul_(step.beta2).addcmul_(gradients, gradients, value=1 - step.beta2)
            spread = second.sqrt().mul_(step.second_correction).add_(step.epsilon)
            if not step.muon_rate:
                parameters.addcdiv_(first, spread, value=-step.rate)
                return
            change = step.rate * first / spread
            for info, _ in self._trainable:
                if info.is_hidden_matrix:
                    moved = muon_change(step, matrix_of(gradients, info), matrix_of(first, info))
                    matrix_of(change, info).copy_(moved)
            parameters.sub_(change)
