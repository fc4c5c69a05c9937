"""Shared by the benchmarks of other libraries: loads muzero's weights, and times as it does."""

import argparse
import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

ACTIONS = 4
SIMULATIONS = 50
DISCOUNT = 0.997

Floats = NDArray[np.float32]


class Layer(NamedTuple):
    """A dense or convolutional layer."""

    weight: Floats
    bias: Floats


@dataclass
class ExportedModel:
    """A network and a batch of search roots from `muzero bench --export`.

    Batch norm is folded into the layers, as muzero folds it.
    """

    dynamics: list[Layer]
    reward: Layer
    prediction: list[Layer]
    policy: Layer
    value: Layer
    root_latents: Floats
    root_logits: Floats
    root_values: Floats

    @property
    def convolutional(self) -> bool:
        return self.dynamics[0].weight.ndim == 4


def folded_layers(tensors: dict[str, Floats], graph: str) -> list[Layer]:
    layers: list[Layer] = []
    for node in sorted({int(key.split(".")[1]) for key in tensors if key.startswith(graph + ".")}):
        name = f"{graph}.{node}."
        weight = tensors[name + "weight"]
        bias = tensors.get(name + "bias", np.zeros(len(weight), np.float32))
        if name + "running_var" in tensors:
            scale = weight / np.sqrt(tensors[name + "running_var"] + 1e-5)
            weight = layers.pop().weight * scale[:, None, None, None]
            bias = bias - tensors[name + "running_mean"] * scale
        layers.append(Layer(weight, bias))
    return layers


def load(path: str) -> ExportedModel:
    tensors = load_file(path)
    *prediction, policy, value = folded_layers(tensors, "prediction")
    exported = ExportedModel(
        folded_layers(tensors, "dynamics"),
        folded_layers(tensors, "reward")[0],
        prediction,
        policy,
        value,
        tensors["roots.latent"],
        tensors["roots.logits"],
        tensors["roots.value"][:, 0],
    )
    if exported.convolutional:
        exported.root_latents = exported.root_latents.reshape(-1, 5, 5, 128)
    return exported


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    """A parser with the options that every peer takes."""
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--bfloat16", action="store_true", help="for dense and convolution layers")
    add("--compile", action="store_true", help="use torch.compile")
    add("--repeat", action="store_true", help="measure again for each line of standard input")
    return parser


def print_rate(
    work: Callable[[], object], count: int, seconds: float, repeat: bool = False
) -> None:
    """Prints the items per second of `work`, which does `count` per call, after a warm-up call."""
    work()
    while True:
        calls = 0
        start = time.perf_counter()
        while calls == 0 or time.perf_counter() - start < seconds:
            work()
            calls += 1
        print(json.dumps({"rate": calls * count / (time.perf_counter() - start)}), flush=True)
        if not (repeat and sys.stdin.readline()):
            return
