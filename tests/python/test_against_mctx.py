"""Compares Gumbel and pUCT search with mctx, on random models with varied masks and values."""

import itertools
import os
import subprocess
import sys

import muzero
import numpy as np
import pytest
from conftest import ROOT

SIMULATIONS = 24
STATES = 12
# With more than 32 actions, the engine creates a node's edges lazily.
ACTION_COUNTS = (1, 6, 37)
MASKS = ("all", "some", "one")
# The scale of rewards and values. "high root" also raises the root's value, and "confident" sharpens
# the prior.
SCALES = {"plain": 1, "equal": 0, "tiny": 1e-12, "huge": 1e18, "high root": 1, "confident": 1}
# The kind of mask and of values for each root in the batch.
ROOT_KINDS = [kind for kind in itertools.product(MASKS, SCALES) for _ in range(8)]


def random_model(actions):
    """A separate random tabular model for each root."""
    random = np.random.default_rng(actions)
    rows, edges = len(ROOT_KINDS), (len(ROOT_KINDS), STATES, actions)
    scale = np.array([SCALES[values] for _, values in ROOT_KINDS])
    model = {
        "reward": random.uniform(-1, 1, edges) * scale[:, None, None],
        "discount": random.choice([0.8, -0.8, 0], edges),
        "logits": random.normal(size=edges),
        "value": random.uniform(-1, 1, edges[:2]) * scale[:, None],
    }
    legal = np.zeros((rows, actions), bool)
    for row, (mask, values) in enumerate(ROOT_KINDS):
        legal[row] = random.random(actions) < {"all": 1, "some": 0.5, "one": 0}[mask]
        legal[row, random.integers(actions)] = True
        if values == "confident":
            model["logits"][row] *= 8
        if values == "high root":
            model["value"][row, 0] += 1000
    model = {name: table.astype(np.float32) for name, table in model.items()}
    return {**model, "legal": legal, "next_state": random.integers(1, STATES, edges)}


def search(model, algorithm, simulations=SIMULATIONS, **options):
    rows = np.arange(len(ROOT_KINDS))

    def step(states, actions):
        edge = rows, states, actions
        next_states = model["next_state"][edge]
        return muzero.StepOutput(
            model["reward"][edge],
            model["discount"][edge],
            model["logits"][rows, next_states],
            model["value"][rows, next_states],
            next_states,
        )

    return muzero.search(
        model["logits"][:, 0],
        model["value"][:, 0],
        np.zeros_like(rows),
        step,
        algorithm=algorithm,
        simulations=simulations,
        action_mask=model["legal"],
        **options,
    )


@pytest.fixture(scope="module")
def mctx_results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mctx")
    files = [folder / f"{actions}.npz" for actions in ACTION_COUNTS]
    for actions, file in zip(ACTION_COUNTS, files, strict=True):
        np.savez(file, **random_model(actions))
    script = ROOT / "tests/python/mctx_reference.py"
    # Each search runs only once, so optimising it would cost more than it saves.
    variables = {**os.environ, "XLA_FLAGS": "--xla_backend_optimization_level=0"}
    subprocess.run([sys.executable, script, str(SIMULATIONS), *files], check=True, env=variables)
    return folder


@pytest.mark.parametrize("actions", ACTION_COUNTS)
@pytest.mark.parametrize("algorithm", ["gumbel", "puct"])
def test_the_search_agrees_with_mctx(mctx_results, algorithm, actions):
    bounds = {"value_bounds": (-8, 8)} if algorithm == "puct" else {}
    ours = search(random_model(actions), algorithm, noise=False, **bounds)
    theirs = np.load(mctx_results / f"{actions}.npz.{algorithm}.npz")
    for row, kind in enumerate(ROOT_KINDS):
        _, values = kind
        scale = SCALES[values]
        visited = ours.visits[row] > 0
        assert ours.visits[row].tolist() == theirs["visits"][row].tolist(), kind
        assert ours.q[row][visited] == pytest.approx(theirs["q"][row][visited], abs=1e-4 * scale), (
            kind
        )
        assert ours.policy[row] == pytest.approx(theirs["policy"][row], abs=1e-3), kind


@pytest.mark.parametrize("actions", ACTION_COUNTS)
@pytest.mark.parametrize("algorithm", ["gumbel", "puct"])
@pytest.mark.parametrize("simulations", [0, 1, 7, 8000])
def test_a_policy_is_a_distribution_over_the_legal_actions(algorithm, actions, simulations):
    model = random_model(actions)
    result = search(model, algorithm, simulations, seed=1, max_depth=1 if simulations > 7 else None)
    assert result.policy.sum(1) == pytest.approx(1, abs=1e-5)
    assert (result.visits.sum(1) == simulations).all()
    assert not result.policy[~model["legal"]].any()
    assert not result.visits[~model["legal"]].any()
    assert model["legal"][np.arange(len(ROOT_KINDS)), result.action].all()
    assert np.isfinite(result.q).all()
    assert np.isfinite(result.root_value).all()
