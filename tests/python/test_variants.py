"""Each variant learns a toy problem that needs it."""

from typing import ClassVar

import gymnasium
import muzero
import numpy as np
import pytest
import torch
from conftest import metrics_of, report, sets, settings_of
from gymnasium import spaces

QUICK = {
    "train.env_steps": 6000,
    "train.warmup_steps": 200,
    "train.updates_per_step": 0.1,
    "train.batch_size": 64,
    "train.unroll_steps": 2,
    "actor.games": 16,
    "eval.episodes": 0,
    "optimizer.learning_rate": 3e-3,
    "optimizer.schedule": "cosine",
}


def train(env, settings, **options):
    return muzero.train(env=env, settings={**QUICK, **settings}, verbose=0, threads=2, **options)


class Aim(gymnasium.Env):
    """One throw at the point that is shown."""

    observation_space = spaces.Box(-1, 1, (2,))
    action_space = spaces.Box(np.float32([0, -30]), np.float32([4, 30]))

    @staticmethod
    def best(point):
        return np.array([2 + 1.5 * point[0], 20 * point[1]])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.point = self.np_random.uniform(-1, 1, 2).astype(np.float32)
        return self.point, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return (
            self.point,
            -np.abs((action - self.best(self.point)) / [2, 30]).sum(),
            True,
            False,
            {},
        )


@pytest.mark.parametrize("env", [Aim, lambda: gymnasium.vector.SyncVectorEnv([Aim] * 4)])
def test_sampled_muzero_aims_a_box_action(env):
    agent = train(env, {"train.env_steps": 12_000})
    points = np.float32([[0.5, -0.5], [-0.7, 0.2]])
    assert (
        np.abs(agent.act_batch(points) - [Aim.best(point) for point in points]) < [0.4, 6]
    ).all()
    plan = agent.plan(points[0])
    assert np.array_equal(plan.action, agent.act_batch(points)[0])
    assert plan.samples.shape == (len(plan.visits), 2)
    shift = plan.policy @ plan.samples - plan.samples.mean(0)
    assert plan.action == pytest.approx(plan.samples[0] + shift, abs=1e-4)
    assert muzero.evaluate(agent, Aim).mean_return > -0.25


class SparseActions(gymnasium.Env):
    """Of 3,000 actions a few scattered ones are legal, and a higher number pays more."""

    observation_space = spaces.Discrete(1)
    action_space = spaces.Discrete(3000)
    LEGAL = np.arange(3000) % 199 == 7

    def action_masks(self):
        return self.LEGAL

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        assert self.LEGAL[action]
        return 0, action / 3000, True, False, {}


def test_sampled_edges_are_not_confused_with_sparse_actions():
    agent = train(
        SparseActions, {"search.samples": 4, "train.env_steps": 2000, "train.unroll_steps": 1}
    )
    plan = agent.plan(0, action_mask=SparseActions.LEGAL)
    assert plan.action > 2500
    assert plan.visits[SparseActions.LEGAL].sum() == plan.visits.sum() == 16
    assert plan.policy.sum() == pytest.approx(1)


class Coin(gymnasium.Env):
    """Take 0.7, or see a coin and then call it for 1. A model blind to the coin expects only 0.5."""

    observation_space = spaces.Discrete(3)
    action_space = spaces.Discrete(2)
    chance_outcomes = 5

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = 0
        return 0, {}

    def step(self, action):
        if self.seen or action == 0:
            return (
                0,
                float(action + 1 == self.seen) if self.seen else 0.7,
                True,
                False,
                {"chance": 0},
            )
        self.seen = int(self.np_random.integers(1, 3))
        return self.seen, 0, False, False, {"chance": 2 + self.seen}


@pytest.mark.parametrize(("chance", "worth"), [("labels", 1), ("learned", 1), ("none", 0.5)])
def test_only_chance_nodes_see_what_a_coin_is_worth(chance, worth):
    agent = train(
        Coin,
        {
            "network.chance": chance,
            "train.discount": 1,
            "actor.random_share": 0.9,
            "search.gumbel_scale": 0.2,
            "search.max_depth": 0,
        },
    )
    plan = agent.plan(0, simulations=400)
    assert plan.q == pytest.approx([0.7, worth], abs=0.15)
    assert plan.action == int(worth > 0.7)


class Lock(gymnasium.Env):
    """Opens only for its whole code. Any wrong key ends the episode."""

    observation_space = spaces.Discrete(9)
    action_space = spaces.Discrete(4)
    CODE: ClassVar = [2, 0, 3, 3, 1, 0, 2, 1]

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return 0, {}

    def step(self, action):
        right = action == self.CODE[self.place]
        self.place += right
        return self.place, float(self.place == 8), self.place == 8 or not right, False, {}


class HalfOpenLock(Lock):
    def reset(self, *, seed=None, options=None):
        self.place = 4
        return 4, {}


class CopyableLock(HalfOpenLock):
    def get_state(self):
        return self.place

    def set_state(self, state):
        self.place = state


def test_real_rules_open_a_lock_that_no_model_has_seen_open():
    brief = {"train.env_steps": 1, "actor.games": 1, "search.simulations": 1000}
    agent = train(CopyableLock, {**brief, "network.real_rules": True})
    assert muzero.evaluate(agent, CopyableLock, episodes=1).mean_return == 1
    assert muzero.evaluate(train(HalfOpenLock, brief), HalfOpenLock, episodes=1).mean_return == 0


def test_an_alphazero_agent_plays_a_native_board_from_an_observation():
    agent = muzero.train(
        "tictactoe",
        settings={"network.real_rules": True, "eval.episodes": 0, "train.env_steps": 1},
        verbose=0,
    )
    board = np.zeros((3, 3, 3), np.uint8)
    board[[1, 2], [1, 2], 0] = board[[0, 0, 1], [1, 2, 0], 1] = 1
    board[..., 2] = 1 - board.sum(2)
    assert agent.act(board, action_mask=board[..., 2].ravel()) == 0
    assert set(agent.to_torch()) == {"representation", "prediction"}


def logged_episodes():
    """The right code, and every wrong key at each place. Imitating the most frequent keys fails."""
    for length in range(1, 9):
        for key in range(4):
            if key != Lock.CODE[length - 1] or length == 8:
                rewards = [0] * (length - 1) + [float(key == Lock.CODE[length - 1])]
                episode = {
                    "observations": list(range(length)),
                    "actions": [*Lock.CODE[: length - 1], key],
                    "rewards": rewards,
                }
                yield from [episode] * (30 if key == (Lock.CODE[length - 1] + 1) % 4 else 8)


class UninformativeLock(Lock):
    """Teaches nothing, so all must come from the log."""

    def step(self, action):
        return 8, 0, True, False, {}

    def reset(self, *, seed=None, options=None):
        return 8, {}


@pytest.mark.parametrize("share", [0, 0.9])
def test_reanalyse_turns_a_poor_log_into_a_good_policy(share):
    settings = {
        "reanalyse.share": share,
        "reanalyse.target_updates": 20,
        "train.env_steps": 2000,
        "train.updates_per_step": 1,
        "train.td_steps": 1,
        "search.gumbel_scale": 0.1,
    }
    agent = train(UninformativeLock, settings, episodes=logged_episodes())
    assert ([agent.act(place, simulations=0) for place in range(8)] == Lock.CODE) == (share > 0)


def test_inferred_settings_imitate_a_small_log():
    shown = {"observations": list(range(8)), "actions": Lock.CODE, "rewards": [0] * 7 + [1]}
    agent = muzero.train(
        env=UninformativeLock, episodes=[shown] * 5, env_steps=8000, verbose=0, threads=2
    )
    assert [agent.act(place, simulations=0) for place in range(8)] == Lock.CODE


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rewards": [0, 0]}, "logged episode 1: it has 1 actions and 2 rewards"),
        ({"actions": [4]}, "4 is not one of the 4 actions"),
        ({"rewards": [np.nan]}, "logged episode 1, step 0: the reward is NaN"),
        ({"observations": [9]}, "outside its 9 values"),
        ({"action_masks": [[0, 1, 1, 1]]}, "its action is not allowed"),
        ({"reward": 1}, "unknown key 'reward'"),
    ],
)
def test_a_bad_log_is_refused_with_its_cause(change, message, tmp_path):
    good = {"observations": [0, 1], "actions": [0], "rewards": [0], "truncated": True}
    with pytest.raises(muzero.InputError, match=message):
        train(Lock, {}, episodes=[good, {**good, **change}], out="run")
    assert not (tmp_path / "run").exists()


def test_a_presets_replay_grows_to_hold_a_log_but_the_users_does_not(tmp_path):
    swing = {"observations": [[1, 0, 0]] * 200, "actions": [[0]] * 200, "rewards": [0] * 200}
    options = {"verbose": 0, "threads": 1, "episodes": [swing] * 150}
    muzero.train("pendulum", out="run", env_steps=500, **options)
    stored = settings_of(tmp_path / "run")
    assert stored["replay"]["capacity"] == 50_000
    muzero.train("pendulum", out="run", env_steps=5000, resume=True, verbose=0)
    assert metrics_of(tmp_path / "run")[-1]["env_steps"] >= 5000

    with pytest.raises(muzero.InputError, match=r"30000 steps: raise replay\.capacity"):
        muzero.train("pendulum", settings={"replay.capacity": 20_000}, **options)


class Ring(gymnasium.Env):
    """A ring of six places. Reaching place 0 gives a reward, but only when moving up."""

    observation_space = spaces.Discrete(6)
    action_space = spaces.Discrete(2)
    reward_scale = 1

    def reset(self, *, seed=None, options=None):
        self.place = (seed or 0) % 6
        return self.place, {}

    def step(self, action):
        self.place = (self.place + 2 * action - 1) % 6
        return (
            self.place,
            self.reward_scale * float(self.place == 0 and action == 1),
            False,
            False,
            {},
        )


class RewardlessRing(Ring):
    reward_scale = 0


RANDOM_PLAY = {
    "env.max_steps": 30,
    "actor.random_share": 1,
    "train.discount": 0.5,
    "train.env_steps": 4000,
}


@pytest.mark.parametrize("consistency", [False, True])
def test_consistency_learns_dynamics_without_any_reward(consistency):
    layers = (
        {"network.projector": [{"type": "batch_norm"}], "network.predictor": [{"type": "relu"}]}
        if consistency
        else {"network.match_latents": False}
    )
    modules = train(RewardlessRing, {**RANDOM_PLAY, **layers, "optimizer.name": "adamw"}).to_torch()
    latents = modules["representation"](torch.eye(6))
    predicted = modules["dynamics"](latents, torch.ones(6, dtype=torch.long))[0]
    similarity = torch.cosine_similarity(
        (predicted - predicted.mean(0))[:, None], latents - latents.mean(0), dim=2
    )
    assert (similarity.argmax(1).tolist() == [1, 2, 3, 4, 5, 0]) == consistency


def test_the_value_prefix_sums_the_rewards_on_the_way():
    agent = train(
        Ring,
        {
            **RANDOM_PLAY,
            "network.prefix_units": 32,
            "network.prefix_horizon": 3,
            "train.unroll_steps": 3,
            "train.env_steps": 8000,
            "search.gumbel_scale": 0.2,
            "network.reward_bins": 1,
        },
    )
    modules = agent.to_torch()
    latent, memory, prefixes = modules["representation"](torch.eye(6)[4:5]), torch.zeros(1, 64), []
    for _ in range(3):
        latent, prefix, memory = modules["dynamics"](
            latent, torch.ones(1, dtype=torch.long), memory
        )
        prefixes.append(prefix.item())
    assert prefixes == pytest.approx([0, 1, 1], abs=0.2)
    assert agent.plan(5, simulations=200).q[1] == pytest.approx(4 / 3, abs=0.2)


EFFICIENT = sets(
    "network.prefix_units=8",
    "network.projector=[{type='dense',units=8}]",
    "train.td_shrink_updates=5",
    "train.search_value_after=30",
)


@pytest.mark.parametrize(
    ("preset", "extra"),
    [
        ("pendulum", []),
        ("2048", []),
        ("2048-stochastic", []),
        ("connect4-alphazero", []),
        ("cartpole", EFFICIENT),
    ],
)
def test_reanalysed_runs_resume_exactly(preset, extra, tmp_path):
    brief = [
        "train",
        preset,
        *extra,
        *sets(
            "reanalyse.share=0.5",
            "reanalyse.target_updates=7",
            "actor.games=8",
            "train.env_steps=3000",
            "train.warmup_steps=100",
            "train.updates_per_step=0.02",
            "replay.capacity=1500",
            "eval.episodes=0",
            "env.max_steps=50",
        ),
    ]
    for stop in (1000, 2000):
        report(*brief, "--out", "parts", "--resume", "--env-steps", stop)
    assert (
        report("train", "--resume", "parts")["weights_sha256"]
        == report(*brief, "--out", "whole")["weights_sha256"]
    )
    assert sum(
        line.get("reanalysed", 0) for line in metrics_of(tmp_path / "whole")
    ) == pytest.approx(3000, rel=0.15)


def test_a_native_agent_swings_gymnasiums_pendulum():
    # The preset runs to its end, since halfway the score depends on the seed and the processor.
    agent = muzero.train("pendulum", verbose=0, threads=2)
    assert muzero.evaluate(agent, "Pendulum-v1").mean_return > -200
