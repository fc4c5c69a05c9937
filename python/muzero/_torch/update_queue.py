"""The engine's UpdateQueue interface (src/model/update_queue.h).

An update is two copies to the device, one step that touches only fixed tensors there, and one copy
back. The host waits for none of them, and the step can be replayed as a CUDA graph.
"""

import math
import threading
import weakref
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from muzero._torch.description import StepSizes
from muzero._torch.device import RUNS_BEFORE_RECORDING
from muzero._torch.frames import FrameDecoder
from muzero._torch.learner import Learner
from muzero._torch.weights import Floats, aligned

Shapes = dict[int | str, tuple[int, ...]]


class Arrays:
    """Named arrays of floats in one block, so that one copy moves them all."""

    def __init__(self, shapes: Shapes, zeros: Callable[[int], Tensor]) -> None:
        sizes = [math.prod(shape) for shape in shapes.values()]
        self.block = zeros(sum(map(aligned, sizes)))
        parts = self.block.split([aligned(size) for size in sizes])
        self.views = {
            name: part[:size].view(shape)
            for (name, shape), part, size in zip(shapes.items(), parts, sizes, strict=True)
        }


@dataclass
class Slot:
    """The pinned memory of one update."""

    floats: Arrays
    frames: Tensor
    results: Tensor
    wait: Callable[[], None] = lambda: None


class UpdateQueue:
    def __init__(
        self,
        learner: Learner,
        column_shapes: list[tuple[int, int, int]],
        keeps_frames: bool,
        slots: int,
    ) -> None:
        """A column's shape is its steps, rows and width."""
        self._learner, self._device = learner, learner.device
        self._column_shapes = column_shapes
        unroll, device = learner.unroll, learner.device
        rows, history = column_shapes[0][1], unroll.input.history
        self._frame_columns = unroll.observation_columns if keeps_frames else []
        observations = sum(column_shapes[column][0] * rows for column in self._frame_columns)
        self._host_statistics = learner.weights.host_statistics()
        self._float_columns = [
            column for column in range(len(column_shapes)) if column not in self._frame_columns
        ]
        shapes: Shapes = {column: column_shapes[column] for column in self._float_columns}
        shapes |= {info.name: (info.size,) for info in self._host_statistics}
        shapes |= {"details": (observations, history + 3), "sizes": (len(StepSizes._fields),)}
        frames_shape = observations, history, sum(part.frame_bytes for part in unroll.input.parts)
        # Each loss term, each row's root value, and the gradients' norm.
        result_count = len(unroll.losses) + rows + 1
        with device.in_use():
            self._slots = [
                Slot(
                    Arrays(shapes, device.host_zeros),
                    device.host_zeros(*frames_shape, dtype=torch.uint8),
                    device.host_zeros(result_count),
                )
                for _ in range(slots)
            ]
            self._floats = Arrays(shapes, device.zeros)
            self._frames = device.zeros(*frames_shape, dtype=torch.uint8)
            self._results = device.zeros(result_count)
            self._decoder = FrameDecoder(unroll.input, device.device)
        # Any of the engine's threads may make an update, and each has its own cuBLAS to set up.
        self._updates_by_thread: Counter[int] = Counter()
        self._replay: Callable[[], None] | None = None

    def frame_memory(self, slot: int) -> NDArray[np.uint8]:
        return self._slots[slot].frames.numpy()

    def start(
        self,
        number: int,
        columns: list[Floats],
        frame_details: Floats,
        statistics: Floats,
        sizes: StepSizes,
    ) -> None:
        slot = self._slots[number]
        given: dict[int | str, Floats] = {column: columns[column] for column in self._float_columns}
        given |= {info.name: statistics[info.place] for info in self._host_statistics}
        given |= {"details": frame_details, "sizes": np.array(sizes, np.float32)}
        for name, values in given.items():
            slot.floats.views[name].numpy().reshape(-1)[:] = values
        with self._device.in_use(), self._learner.seeded_by([slot.floats.block.numpy()]):
            self._floats.block.copy_(slot.floats.block, non_blocking=True)
            self._frames.copy_(slot.frames, non_blocking=True)
            is_warm = self._updates_by_thread[threading.get_ident()] >= RUNS_BEFORE_RECORDING
            if self._learner.records and is_warm and self._replay is None:
                this = weakref.proxy(self)  # a cycle would keep the device's memory
                self._replay = self._device.record(lambda: this._step())
            (self._replay or self._step)()
            slot.results.copy_(self._results, non_blocking=True)
            slot.wait = self._device.mark()
        self._updates_by_thread[threading.get_ident()] += 1

    def finish(self, number: int) -> Floats:
        self._slots[number].wait()
        return self._slots[number].results.numpy()

    def _step(self) -> None:
        weights, views = self._learner.weights, self._floats.views
        for info in self._host_statistics:
            weights.statistic_places.view(weights.statistics, info).copy_(views[info.name])
        columns = {column: views[column] for column in self._float_columns}
        if self._frame_columns:
            shapes = [self._column_shapes[column] for column in self._frame_columns]
            inputs = self._decoder.inputs(self._frames, views["details"])
            parts = inputs.split([steps * rows for steps, rows, _ in shapes])
            for column, part, shape in zip(self._frame_columns, parts, shapes, strict=True):
                columns[column] = part.reshape(shape)
        results = self._learner.differentiate([columns[column] for column in sorted(columns)])
        norm = self._learner.optimizer.step(views["sizes"])
        torch.cat([results, norm[None]], out=self._results)
