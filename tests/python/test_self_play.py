"""Tests of the settings that make self-play differ from the trained agent's play."""

from collections import Counter
from typing import ClassVar

import gymnasium
import muzero
import pytest
from conftest import report, sets
from gymnasium import spaces


class Count(gymnasium.Env):
    """Six moves, each with a thousand actions that all do the same."""

    observation_space = spaces.Discrete(7)
    action_space = spaces.Discrete(1000)
    episodes: ClassVar[list] = []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.actions = []
        return 0, {}

    def step(self, action):
        self.actions.append(action)
        if len(self.actions) == 6:
            self.episodes.append(self.actions)
        return len(self.actions), 0, len(self.actions) == 6, False, {}


def test_random_openings_have_every_length_up_to_the_limit():
    # Without noise or updates, the search of an untrained network always takes the first action.
    settings = {
        "search": {"algorithm": "puct", "simulations": 1, "dirichlet_share": 0},
        "actor.random_opening": 3,
        "train": {"env_steps": 12_000, "warmup_steps": 1e6},
        "eval.episodes": 0,
    }
    muzero.train("cartpole", env=Count, settings=settings, verbose=0)
    played = Count.episodes[-1500:]
    lengths = Counter(max((i + 1 for i, a in enumerate(moves) if a), default=0) for moves in played)
    assert lengths == pytest.approx(dict.fromkeys(range(4), 1500 / 4), rel=0.2)


def test_self_play_and_the_agent_each_have_their_own_simulations():
    def weights_after(name, *assignments):
        brief = sets("train.env_steps=2000", "eval.episodes=0", *assignments)
        return report("train", "cartpole", "--out", name, *brief)["weights_sha256"]

    both = weights_after("both", "actor.simulations=3", "search.simulations=20")
    assert both == weights_after("few", "search.simulations=3")
    assert both != weights_after("many", "search.simulations=20")
    assert sum(muzero.load("both").plan([0, 0, 0, 0]).visits) == 20
