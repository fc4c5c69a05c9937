"""MultiDiscrete and MultiBinary actions, and Dicts and Tuples of actions."""

import gymnasium
import muzero
import numpy as np
import pytest
from conftest import report
from gymnasium import spaces
from toys import SHORT_RUN


class Match(gymnasium.Env):
    """Shows a bit for one step. `score` rates an action, given that bit."""

    observation_space = spaces.Discrete(2)

    def __init__(self, action_space, score=lambda action, bit: 0.0):
        self.action_space, self.score = action_space, score

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.bit = int(self.np_random.integers(2))
        return self.bit, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        return 0, float(self.score(action, self.bit)), True, False, {}


class MaskedMatch(Match):
    def __init__(self, action_space, mask, score):
        super().__init__(action_space, score)
        self.action_masks = lambda: mask


def test_each_factor_learns_its_own_choice():
    wanted = np.array([[1, 4, -1], [2, 0, 1]])
    space = spaces.MultiDiscrete([3, 5, 3], start=[0, 0, -1])
    agent = muzero.train(
        env=lambda: Match(space, lambda action, bit: sum(action == wanted[bit])),
        env_steps=4000,
        settings={"train.updates_per_step": 0.1, "train.batch_size": 64},
    )
    assert agent.act_batch([0, 1]).tolist() == wanted.tolist()
    assert agent.act(1, simulations=0).tolist() == wanted[1].tolist()


@pytest.mark.parametrize(
    "space",
    [
        spaces.MultiBinary([2, 3]),
        spaces.Tuple([spaces.Discrete(3, start=5), spaces.MultiBinary(2)]),
        spaces.Dict(gear=spaces.Discrete(3), pedals=spaces.Box(2, 3, (2,))),
    ],
    ids=str,
)
@pytest.mark.parametrize("real_rules", [False, True])
def test_actions_come_in_the_form_of_their_space(space, real_rules):
    settings = {**SHORT_RUN, "train.env_steps": 200, "network.real_rules": real_rules}
    muzero.train(env=lambda: Match(space), settings=settings).save("agent.safetensors")
    agent, env = muzero.load("agent.safetensors"), Match(space)
    observation, _ = env.reset(seed=0)
    for options in {}, {"deterministic": False}, {"time": 0.005}:
        assert space.contains(agent.act(observation, env=env, **options))


@pytest.mark.parametrize(
    ("space", "mask", "allowed"),
    [
        (spaces.MultiDiscrete([3, 2]), [0, 1, 1, 1, 0], [[1, 0], [2, 0]]),
        (spaces.MultiBinary(2), [0, 1, 1, 1], [[1, 0], [1, 1]]),
    ],
)
def test_masks_list_the_options_of_one_factor_after_another(space, mask, allowed):
    taken = set()

    def score(action, bit):
        taken.add(tuple(action.tolist()))
        return 0

    agent = muzero.train(env=lambda: MaskedMatch(space, mask, score), settings=SHORT_RUN)
    assert sorted(map(list, taken)) == allowed
    assert agent.act(0, action_mask=mask).tolist() in allowed


def test_a_factor_with_no_allowed_option_is_refused():
    with pytest.raises(muzero.Error, match="mask"):
        muzero.train(
            env=lambda: MaskedMatch(spaces.MultiDiscrete([2, 2]), [1, 1, 0, 0], max),
            settings=SHORT_RUN,
        )


def test_the_network_grows_with_the_sum_of_the_sizes():
    def parameters(factors):
        space, out = spaces.MultiDiscrete([10] * factors), f"run-{factors}"
        muzero.train(env=lambda: Match(space), settings=SHORT_RUN, env_steps=50, out=out)
        return sum(report("describe", out)["trainable_parameters"].values())

    ten, twenty, thirty = map(parameters, (10, 20, 30))
    assert thirty - twenty == twenty - ten > 0
