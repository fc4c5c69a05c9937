"""What a CUDA card needs of the PyTorch back end, as far as the CPU can show it."""

import gc
import itertools
import os
import subprocess
import sys
from types import SimpleNamespace

import muzero
import pytest
import torch
from muzero._torch import device, update_queue, weights
from safetensors.torch import load_file
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._python_dispatch import TorchDispatchMode

pytestmark = pytest.mark.filterwarnings("ignore:stopping at")
TORCH_LEARNER = {
    "train.backend": "torch",
    "train.warmup_steps": 100,
    "train.batch_size": 8,
    "train.updates_per_step": 0.1,
    "optimizer.schedule": "linear",
    "search.simulations": 2,
    "actor.games": 8,
    "eval.episodes": 0,
}
# Each run has a preset or an environment, and settings to add.
RUNS = {
    "inferred": ("gym:CartPole-v1", {}),
    "batch norm and bytes": ("connect4", {}),
    "own module": ("cartpole", {}),
    "continuous": ("pendulum", {}),
    "value iteration": ("maze-10", {"env.grid": 3}),
    "learned chance": ("2048-stochastic", {"network.chance": "learned"}),
    "value prefix": (
        "cartpole",
        {"network.prefix_units": 4, "network.projector": [{"type": "relu"}]},
    ),
}


class ReplacesItsBuffer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("mean", torch.zeros(4))

    def forward(self, x):
        if self.training:
            self.mean = 0.9 * self.mean + 0.1 * x.mean(0)
        return x - self.mean


def train(name, out, settings=None):
    preset, own_settings = RUNS[name]
    settings = TORCH_LEARNER | own_settings | (settings or {})
    networks = {"representation": ReplacesItsBuffer()} if name == "own module" else None
    muzero.train(
        preset, networks=networks, settings=settings, env_steps=400, threads=1, out=out, verbose=0
    )
    return load_file(f"{out}/latest.safetensors")


class HostWaits(TorchDispatchMode):
    """Notes each operation that would wait for a card, or copy to it from the host."""

    WAITING = ("_local_scalar_dense", "nonzero", "masked_select", "is_nonzero", "lift_fresh")

    def __init__(self):
        super().__init__()
        self.found = set()
        self.operations = 0

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        self.operations += 1
        if operation.__name__.split(".")[0] in self.WAITING:
            self.found.add(operation.__name__)
        return operation(*arguments, **(options or {}))


@pytest.mark.parametrize("name", RUNS)
def test_a_recorded_update_waits_for_nothing_and_learns_the_same(name, monkeypatch):
    """A trace, like a CUDA graph, keeps the Python numbers and the tensors of its first run."""
    waits = HostWaits()

    def record(_, work):
        traced = []

        def replay():
            if not traced:
                traced.append(make_fx(work)())
                return
            with waits:
                traced[0]()

        return replay

    monkeypatch.setattr(device.Device, "record", record)
    recorded = train(name, "recorded", {"train.cuda_graph": True})
    assert waits.operations > 100
    assert not waits.found
    for key, tensor in train(name, "eager").items():
        torch.testing.assert_close(recorded[key], tensor)


def test_every_tensor_is_aligned_and_frames_reach_the_device_as_bytes(monkeypatch):
    queues = []
    start = update_queue.UpdateQueue.start
    monkeypatch.setattr(
        update_queue.UpdateQueue,
        "start",
        lambda queue, *arguments: queues.append(queue) or start(queue, *arguments),
    )
    train("batch norm and bytes", "run")
    queue = queues[0]
    tensors = [tensor for _, tensor in queue._learner.weights.trainable()]
    assert any(tensor.numel() % 4 for tensor in tensors)
    for tensor in [*tensors, *queue._floats.views.values()]:
        assert tensor.storage_offset() % weights.ALIGNMENT == 0
    assert queue.frame_memory(0).dtype == "uint8"
    assert queue.frame_memory(0).any()
    assert 0 not in queue._floats.views


def test_two_owners_never_share_a_cuda_stream(monkeypatch):
    pool = itertools.cycle(range(device.STREAMS_IN_POOL))
    monkeypatch.setattr(torch.cuda, "Stream", lambda *_: SimpleNamespace(cuda_stream=next(pool)))

    class Owner:
        def __init__(self):
            self.stream = device.lease_stream(self, None)

    owners = [Owner() for _ in range(device.STREAMS_IN_POOL)]
    assert len({owner.stream.cuda_stream for owner in owners}) == device.STREAMS_IN_POOL
    assert Owner().stream is None
    freed = owners.pop(5).stream
    gc.collect()
    assert Owner().stream == freed


GLOBAL_STATE = """
import os, muzero
variables = dict(os.environ)
settings = {"train.backend": "torch", "actor.backend": "torch", "eval.episodes": 0}
muzero.train("cartpole", settings=settings, env_steps=1100, threads=1, verbose=0)
assert not {"KMP_BLOCKTIME", "GOMP_SPINCOUNT"} & (set(os.environ) - set(variables))

import torch
from muzero._torch.device import require_device
torch.cuda.device_count = lambda: 1
require_device("cuda")
assert torch.backends.cudnn.allow_tf32
"""


def test_the_users_variables_and_switches_are_left_alone():
    clean = {name: value for name, value in os.environ.items() if not name.startswith("KMP")}
    subprocess.run([sys.executable, "-c", GLOBAL_STATE], check=True, env=clean)
