"""Tests of the user's own PyTorch modules, given as train(networks=…) and load(networks=…)."""

import copy
import json
import pickle
import subprocess
import sys
from pathlib import Path

import gymnasium
import muzero
import numpy as np
import pytest
import torch
from conftest import run
from gymnasium import spaces
from muzero._torch.user_modules import TRIAL_ROWS
from safetensors.torch import load_file
from torch import nn

pytestmark = pytest.mark.filterwarnings("ignore:stopping at")
BRIEF = {"train.warmup_steps": 100, "train.batch_size": 16, "eval.episodes": 0}


def train(networks, preset="gym:CartPole-v1", settings=None, env_steps=500, **options):
    return muzero.train(
        preset,
        networks=networks,
        settings=BRIEF | (settings or {}),
        env_steps=env_steps,
        threads=1,
        verbose=0,
        **{"out": "run"} | options,
    )


def mlp(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 24), nn.ReLU(), nn.Linear(24, outputs))


class Step(nn.Module):
    def __init__(self, latent, actions=2, outputs=None):
        super().__init__()
        self.layers = mlp(latent + actions, outputs or latent)

    def forward(self, latent, action):
        return self.layers(torch.cat([latent, action], 1))


class Calls(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *arguments):
        return self.function(*arguments)


def stateful_networks():
    """Has batch norm, dropout, a frozen layer, a shared layer, an integer buffer and a mask."""
    torch.manual_seed(0)
    shared = nn.Linear(12, 12)
    first = nn.Sequential(nn.Linear(4, 12), nn.BatchNorm1d(12), nn.Dropout(0.2), shared)
    first[0].requires_grad_(False)
    first.register_buffer("order", torch.randperm(12))
    first.register_buffer("mask", torch.full((2,), -torch.inf))
    return {"representation": first, "dynamics": Step(12), "prediction": nn.Sequential(shared)}


@pytest.mark.parametrize("preset", ["gym:CartPole-v1", "cartpole"])
@pytest.mark.parametrize(
    "make",
    [
        lambda: {"representation": mlp(4, 10)},
        lambda: {"representation": nn.Identity()},
        lambda: {"dynamics": Step(20)},
        lambda: {"prediction": mlp(20, 5)},
        lambda: {"prediction": nn.LazyLinear(5)},
    ],
)
def test_any_one_function_may_be_given_and_the_rest_fits_it(preset, make):
    agent = train(make(), preset, env_steps=300)
    again = muzero.load("run", networks=make())
    observation = np.full(4, 0.1, np.float32)
    with torch.inference_mode(), torch.autocast("cpu"):
        value = again.plan(observation).root_value
    assert value == again.plan(observation).root_value == agent.plan(observation).root_value != 0


def test_copies_are_trained_from_the_modules_own_weights():
    networks = stateful_networks()
    before = copy.deepcopy(networks["representation"].state_dict())
    generator = torch.get_rng_state()
    agent = train(networks)
    assert torch.equal(torch.get_rng_state(), generator)
    for name, tensor in networks["representation"].state_dict().items():
        assert torch.equal(tensor, before[name])
    stored = {
        name.removeprefix("representation.module."): tensor
        for name, tensor in load_file("run/latest.safetensors").items()
    }
    assert torch.equal(stored["0.weight"], before["0.weight"])
    assert stored["order"].tolist() == before["order"].tolist()
    assert 0 < (stored["3.weight"] - before["3.weight"]).abs().max() < 0.2
    assert stored["1.running_mean"].abs().max() > 0
    assert "prediction.module.0.weight" not in stored

    observation = np.array([0.1, 0, -0.1, 0], np.float32)
    value = agent.plan(observation, simulations=0).root_value
    exported = agent.to_torch()
    latent = exported["representation"](torch.tensor(observation)[None])
    assert exported["prediction"](latent)[1].item() == pytest.approx(value, rel=1e-4)
    assert pickle.loads(pickle.dumps(agent)).plan(observation, simulations=0).root_value == value


@pytest.mark.parametrize("preset", [None, "cartpole"])
def test_a_resumed_run_ends_on_the_same_weights(preset):
    train(stateful_networks(), preset, env="cartpole", env_steps=800, out="whole")
    train(stateful_networks(), preset, env="cartpole", env_steps=400)
    train(stateful_networks(), preset, env="cartpole", env_steps=800, resume=True)
    whole, resumed = (load_file(f"{name}/latest.safetensors") for name in ("whole", "run"))
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)
    train(stateful_networks(), preset, env="cartpole", env_steps=200, init_from="run", out="next")


@pytest.mark.parametrize(
    ("networks", "words"),
    [
        ({"representation": mlp(5, 8)}, r"representation'\], called with \(batch, 4\), raised"),
        ({"representation": mlp(4, 8), "dynamics": Step(8, outputs=9)}, r"\(9,\).*\(8,\)"),
        ({"representation": mlp(4, 8), "prediction": mlp(9, 3)}, r"prediction.*\(batch, 8\)"),
        ({"dynamics": Step(20, outputs=9)}, r"returns the shape \(9,\).*\(20,\)"),
        ({"prediction": Calls(lambda x: (x, x))}, "returned a tuple.*muzero adds"),
        ({"representation": Calls(lambda x: x.sum(1))}, r"shape \(7,\)"),
        ({"representation": nn.TransformerEncoderLayer(4, 1, 8)}, "batch_first"),
        ({"policy": mlp(4, 2)}, "the key 'policy'"),
        ({"dynamics": Step}, "instance of torch.nn.Module"),
        (mlp(4, 2), "must be a dict"),
    ],
)
def test_a_wrong_module_is_named_before_anything_is_written(networks, words):
    with pytest.raises(muzero.InputError, match=words):
        train(networks)
    assert not Path("run").exists()


def test_a_stored_agent_asks_for_the_modules_that_it_had():
    train({"representation": mlp(4, 10)}, env_steps=200)
    for networks, words in [
        (None, "give it again with networks="),
        ({"representation": mlp(4, 11)}, r"2.weight is a matrix of shape \[11, 24\].*\[10, 24\]"),
        ({"representation": mlp(4, 10), "dynamics": Step(10)}, "dynamics is muzero's own"),
    ]:
        with pytest.raises(muzero.InputError, match=words):
            muzero.load("run", networks=networks)
        with pytest.raises(muzero.InputError, match=words):
            train(networks, resume=True)
    assert "networks=" in run("eval", "run", status=2).stderr
    assert "module" in run("describe", "run").stdout


class Fixed(gymnasium.Env):
    """Always shows the same observation."""

    observation_space = spaces.Dict(
        {
            "first": spaces.Box(0, 255, (3, 6, 5), np.uint8),
            "last": spaces.Box(0, 255, (6, 5, 3), np.uint8),
            "table": spaces.Box(-9, 9, (5, 2)),
            "which": spaces.Discrete(3),
        },
        seed=0,
    )
    action_space = spaces.Box(-1, 1, (3,))
    shown = observation_space.sample()

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return self.shown, {}

    def step(self, action):
        return self.shown, float(action[0]), self.np_random.random() < 0.2, False, {}


@pytest.mark.parametrize("history", [1, 2])
def test_the_representation_gets_each_part_in_the_shape_of_its_space(history):
    seen = []
    representation = Calls(lambda parts: seen.append(parts) or parts["table"].flatten(1)[:, :10])
    networks = {"representation": representation, "dynamics": Step(10, actions=3)}
    train(networks, None, {"network.history": history}, env=Fixed, env_steps=300)
    expected = {
        "first": Fixed.shown["first"] / 255,
        "last": Fixed.shown["last"] / 255,
        "table": Fixed.shown["table"],
        "which": np.eye(3)[Fixed.shown["which"]],
    }
    # Calls with TRIAL_ROWS rows only check the module. The rest come from the search and learner.
    for parts in seen[-200:]:
        if len(parts["table"]) == TRIAL_ROWS:
            continue
        for name, values in expected.items():
            wanted = values if history == 1 else np.stack([values] * history)
            np.testing.assert_allclose(parts[name][0], wanted, atol=1e-6)
    assert len(seen) > 50


def test_an_image_latent_goes_with_a_presets_convolutions():
    layers = json.loads(run("describe", "connect4", "--json").stdout)["layers"]
    height, width, channels = layers["representation"][-1]["shape"]
    planes = layers["representation"][0]["shape"][2]
    convolution = nn.Conv2d(planes, channels, 3, padding=1)
    module = nn.Sequential(Calls(lambda x: x.permute(0, 3, 1, 2)), convolution)
    train({"representation": module}, "connect4", {"search.simulations": 2}, env_steps=200)
    kept = json.loads(run("describe", "run", "--json").stdout)["layers"]
    assert kept["dynamics"] == layers["dynamics"]
    assert kept["representation"][-1]["shape"] == [height, width, channels]


RANK_SCRIPT = """
import os, muzero, torch
networks = {"representation": torch.nn.Linear(4, 8)}
settings = {"cluster.learners": 2, "train.warmup_steps": 100, "eval.episodes": 0}
for steps in (600, 1200):
    agent = muzero.train("cartpole", networks=networks, settings=settings, env_steps=steps,
                         out="run", resume=True, verbose=0)
agent.save(f"rank{os.environ['OMPI_COMM_WORLD_RANK']}.safetensors")
"""


def test_the_ranks_of_a_job_train_one_agent_and_all_return_it():
    from test_cluster import MPIRUN

    subprocess.run([*MPIRUN, "-n", "3", sys.executable, "-c", RANK_SCRIPT], check=True, timeout=200)
    trained = load_file("run/latest.safetensors")
    for rank in range(3):
        returned = load_file(f"rank{rank}.safetensors")
        assert all(torch.equal(returned[name], trained[name]) for name in trained)
    last = json.loads(Path("run/metrics.jsonl").read_text().splitlines()[-1])
    assert last["env_steps"] >= 1200
    assert last["updates"] > 0
