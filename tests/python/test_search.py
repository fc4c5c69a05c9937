"""Tests of muzero.search, which searches a model that the user supplies."""

import json

import muzero
import numpy as np
import pytest
from conftest import ROOT

CASES = json.loads((ROOT / "tests/data/search_cases.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=range(len(CASES)))
def test_the_search_reproduces_the_reference_cases(case):
    model = {name: np.array(table) for name, table in case["model"].items()}

    def step(states, actions):
        edge = states["id"], actions
        next_states = model["next_state"][edge]
        return muzero.StepOutput(
            model["reward"][edge],
            model["discount"][edge],
            model["logits"][next_states],
            model["value"][next_states],
            {"id": next_states},
        )

    roots = np.array([5, 0])
    result = muzero.search(
        model["logits"][roots],
        model["value"][roots],
        {"id": roots},
        step,
        algorithm=case["policy"],
        simulations=case["simulations"],
        action_mask=[case["legal"]] * 2,
        noise=False,
        candidates=case.get("candidates", 16),
        value_bounds=case.get("value_bounds"),
    )
    assert result.visits[1].tolist() == case["expected"]["visits"]
    assert result.root_value[1] == pytest.approx(case["expected"]["root_value"], abs=1e-4)
    assert result.q[1] == pytest.approx(case["expected"]["q"], abs=1e-4)


def countdown(left, actions):
    """A model that pays 1 per move, and ends when no moves are left."""
    assert len(left) == 2
    return muzero.StepOutput(1, 1, np.zeros((2, 1)), 100, left - 1, (left > 1)[:, None])


def test_the_model_gets_a_full_batch_despite_terminals_and_depth_limits():
    result = muzero.search(
        np.zeros((2, 1)), 0, np.array([1, 9]), countdown, simulations=4, max_depth=3
    )
    assert result.q[:, 0].tolist() == [1, (101 + 102 + 103 + 103) / 4]


def test_a_seed_repeats_the_noise():
    def actions(seed):
        def step(states, taken):
            return muzero.StepOutput(0, 1, np.zeros((50, 4)), 0, states)

        return muzero.search(np.zeros((50, 4)), 0, np.zeros(50), step, seed=seed).action.tolist()

    assert actions(1) == actions(1) != actions(2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "gumble"}, "did you mean 'gumbel'"),
        ({"action_mask": [[True], [False]]}, "no action in row 1"),
        ({"value": [0, 0, 0]}, r"value must have shape \(2,\)"),
        ({"action_mask": [[0], [-np.inf]]}, "added to logits"),
        ({"value": np.nan}, "NaN"),
        ({"state": np.zeros(3)}, "batch of 2 first"),
    ],
)
def test_bad_arguments_are_reported(options, message):
    arguments = {"value": 0, "state": np.array([3, 3]), "recurrent_fn": countdown, **options}
    with pytest.raises(muzero.Error, match=message):
        muzero.search(np.zeros((2, 1)), **arguments)
