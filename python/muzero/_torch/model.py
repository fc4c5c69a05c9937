"""The engine's Model and Evaluator interfaces (src/model/evaluator.h), in PyTorch."""

import weakref

import torch
from torch import Tensor
from torch.nn import functional

from muzero._torch.description import Graph, Layout, ModelSpec, TorchOptions
from muzero._torch.device import RUNS_BEFORE_RECORDING, Device
from muzero._torch.weights import FlatWeights, Floats, to_host


class Model:
    def __init__(self, spec: ModelSpec, options: TorchOptions) -> None:
        self.spec, self.options = spec, options
        self._device = Device(options)
        with self._device.in_use():
            self._weights = FlatWeights(spec.layout, self._device, options)
            self.representation = self._weights.module(spec.representation)
            self.dynamics = self._weights.module(spec.dynamics)
            self.reward = self._weights.module(spec.search_reward)
            self.prediction = self._weights.module(spec.search_prediction)
            self._device.wait()

    def load(self, parameters: Floats, statistics: Floats) -> None:
        with self._device.in_use():
            self._weights.write_parameters(parameters)
            self._weights.write_statistics(statistics)
            self._device.wait()

    def evaluator(self, rows: int, slots: int) -> "Evaluator":
        return Evaluator(self, rows, slots)


class Evaluator:
    """Latent states stay on the device. The engine writes a call's arguments into the `host_`
    tensors and reads its results from `host_outputs`, so a simulation is one call for all trees."""

    def __init__(self, model: Model, rows: int, slots: int) -> None:
        self._model = model
        spec = model.spec
        records = model.options.cuda_graph and not spec.real_rules
        self._device = device = Device(model.options, records)
        with device.in_use():
            self.host_inputs = device.host_zeros(rows, spec.input.size)
            # The parents' slots, the actions and the children's slots.
            self.host_edges = device.host_zeros(3, rows, dtype=torch.int64)
            self.host_vectors = device.host_zeros(rows, spec.action_dimensions)
            # The rewards, the discount, the turn, the values and then the policy.
            self.host_outputs = device.host_zeros(
                rows, 2 + 2 * spec.value_width + spec.policy_width
            )
            self._edges = device.zeros(3, rows, dtype=torch.int64)
            self._vectors = device.zeros(*self.host_vectors.shape)
            self._outputs = device.zeros(*self.host_outputs.shape)
            # A CUDA graph always runs every row, so the unused rows write to one extra slot.
            self._latents = device.zeros(slots + 1, spec.latent_size)
            self._memories = device.zeros(slots + 1, spec.memory_size)
            self._no_turns = device.zeros(rows, 1)
            self._replay = None
            if records:
                for _ in range(RUNS_BEFORE_RECORDING):
                    self._step(rows)
                this = weakref.proxy(self)  # a cycle would keep the latent states in memory
                self._replay = device.record(lambda: this._step(rows))
            device.wait()

    def initial(self, rows: int) -> None:
        with self._device.in_use():
            inputs = self.host_inputs[:rows].to(self._device.device, non_blocking=True)
            (latents,) = self._model.representation(inputs)
            self._latents[:rows] = latents
            self._memories[:rows] = 0
            self._predict(latents, [self._device.zeros(rows, self._model.spec.value_width + 2)])
            self._fetch(rows)

    def recurrent(self, rows: int) -> None:
        with self._device.in_use():
            self._edges.copy_(self.host_edges, non_blocking=True)
            if self._model.spec.action_dimensions > 0:
                self._vectors.copy_(self.host_vectors, non_blocking=True)
            if self._replay is not None:
                self._replay()
            else:
                self._step(rows)
            self._fetch(rows)

    def grow(self, slots: int) -> None:
        with self._device.in_use():
            more = 0, 0, 0, slots + 1 - len(self._latents)
            self._latents = functional.pad(self._latents, more)
            self._memories = functional.pad(self._memories, more)
            self._replay = None  # it was recorded with the old tensors

    def latent(self, slot: int) -> Floats:
        with self._device.in_use():
            return to_host(self._latents[slot])

    def _step(self, rows: int) -> None:
        model = self._model
        parents, actions, children = self._edges[:, :rows].unbind()
        if model.spec.action_dimensions > 0:
            actions = self._vectors[:rows]
        latents, features = model.dynamics(self._latents.index_select(0, parents), actions)
        self._latents.index_copy_(0, children, latents)
        if model.spec.memory_size > 0:
            earlier = self._memories.index_select(0, parents)
            *transition, memories = model.reward(features, earlier)
            self._memories.index_copy_(0, children, memories)
        else:
            transition = model.reward(features)
        if model.spec.value_width == 1:
            transition.append(self._no_turns[:rows])
        self._predict(latents, transition)

    def _predict(self, latents: Tensor, transition: list[Tensor]) -> None:
        policy, value = self._model.prediction(latents)
        torch.cat([*transition, value, policy], 1, out=self._outputs[: len(latents)])

    def _fetch(self, rows: int) -> None:
        self.host_outputs[:rows].copy_(self._outputs[:rows], non_blocking=True)
        self._device.wait()


def run_graph(
    graph: Graph, layout: Layout, parameters: Floats, statistics: Floats, rows: Floats
) -> Floats:
    """The first output of a graph of one operand, on the CPU."""
    device = Device(TorchOptions())
    with device.in_use():
        weights = FlatWeights(layout, device, TorchOptions())
        weights.write_parameters(parameters)
        weights.write_statistics(statistics)
        return to_host(weights.module(graph)(torch.from_numpy(rows))[0].flatten())
