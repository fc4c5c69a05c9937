"""Tests of the learner's targets, learning-rate schedule and initial weights."""

from pathlib import Path

import gymnasium
import muzero
import numpy as np
import pytest
import torch
from conftest import ROOT, metrics_of, report, run, sets
from gymnasium import spaces
from toys import SHORT_RUN, Guess, TwoPlayerGame


class ConstantReward(gymnasium.Env):
    """Stays in state 0 and pays 1 forever. State 1 appears only in logged episodes."""

    observation_space = action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, 1.0, False, False, {}

    def get_state(self):
        return None

    def set_state(self, state):
        pass


LOG_SETTINGS = {
    "train": {"discount": 0.8, "env_steps": 40, "warmup_steps": 0, "updates_per_step": 40},
    "train.batch_size": 32,
    "actor": {"games": 1, "moves_per_round": 1},
    "eval.episodes": 0,
    "reanalyse.target_updates": 40,
    "network.value_limit": 10,
    "optimizer.schedule": "cosine",
}


def train_from_logs(log, env=ConstantReward, **options):
    logs = [{"actions": [number % 2] * 2, "rewards": [1, 1], **log} for number in range(300)]
    return muzero.train(
        env=env, episodes=logs, settings=LOG_SETTINGS, verbose=0, threads=1, **options
    )


@pytest.mark.parametrize(
    ("log", "value"),
    [
        ({"observations": [1, 1, 1], "truncated": True}, 5),
        ({"observations": [1, 1, 1], "truncated": [False, True], "terminated": [False] * 2}, 5),
        ({"observations": [1, 1], "truncated": True}, 5),
        ({"observations": [1, 1, 1], "terminated": True}, (1.8 + 1) / 2),
    ],
)
def test_a_truncated_log_bootstraps_its_value(log, value):
    assert train_from_logs(log).plan(1, simulations=0).root_value == pytest.approx(value, rel=0.15)


def test_a_truncated_two_player_log_bootstraps_with_the_right_sign():
    class EndsAtOnce(TwoPlayerGame):
        def play(self, player, action):
            self.finish(0, 1)

    agent = train_from_logs(
        {"observations": [1] * 3, "players": [0, 1, 0], "truncated": True}, EndsAtOnce
    )
    assert agent.plan(1, simulations=0).root_value == pytest.approx(1 / 1.8, abs=0.08)


def test_a_run_from_truncated_logs_resumes_exactly():
    log = {"observations": [1, 1, 1], "truncated": True}
    train_from_logs(log, out="whole", env_steps=20)
    train_from_logs(log, out="split", env_steps=9)
    train_from_logs(log, out="split", env_steps=20, resume=True)
    whole, split = (Path(name, "latest.safetensors").read_bytes() for name in ("whole", "split"))
    assert whole == split


def test_several_episodes_in_one_log_are_refused():
    with pytest.raises(muzero.InputError, match="terminated at step 0 of 2"):
        train_from_logs({"observations": [1, 1], "terminated": [True, True]})


VALUE_PREFIX_SETTINGS = {
    **SHORT_RUN,
    "network": {"prefix_units": 16, "reward_limit": 2},
    "train": {"unroll_steps": 5, "updates_per_step": 0.6, "discount": 0.5},
    "env.max_steps": 20,
    "optimizer": {"learning_rate": 0.02, "schedule": "cosine"},
}


def test_the_value_prefix_holds_the_sum_of_its_rewards(recwarn):
    modules = muzero.train(
        env=ConstantReward, settings=VALUE_PREFIX_SETTINGS, verbose=0, threads=1
    ).to_torch()
    latent, memory, prefixes = modules["representation"](torch.eye(2)[:1]), torch.zeros(1, 32), []
    for _ in range(5):
        latent, prefix, memory = modules["dynamics"](latent, torch.tensor([0]), memory)
        prefixes.append(prefix.item())
    assert prefixes == pytest.approx([1, 2, 3, 4, 5], abs=0.5)
    assert not any("prefix" in str(warning.message) for warning in recwarn)


def test_a_prefix_that_would_be_clipped_is_counted():
    overrides = sets("network.prefix_units=4", "network.prefix_limit=2", "train.unroll_steps=3")
    stderr = run("train", "cartpole", "--out", "run", "--env-steps", 1000, *overrides).stderr
    assert "a value prefix of size 5 is beyond network.prefix_limit = 2" in stderr
    assert "prefix_horizon is more than train.unroll_steps" in stderr
    assert metrics_of(Path("run"))[-1]["beyond_reward_limit"] > 0.7


def test_the_warm_up_starts_at_the_first_update():
    settings = {
        "train": {"env_steps": 1000, "warmup_steps": 500, "updates_per_step": 0.25},
        "optimizer": {"warmup": 0.2, "learning_rate": 0.01, "schedule": "constant"},
        "actor": {"games": 4, "moves_per_round": 1},
        "metrics.every_steps": 1,
    }
    lines = []
    muzero.train(env=Guess, settings=settings, callback=lines.append, verbose=0)
    rates = {line["updates"]: line["learning_rate"] for line in lines if "learning_rate" in line}
    assert [rates[update] for update in (1, 25, 50, 100)] == pytest.approx([2e-4, 5e-3, 0.01, 0.01])


def test_self_play_can_be_shorter_than_evaluation():
    overrides = sets("actor.max_steps=7", "train.env_steps=2000")
    assert report("train", "pendulum", "--out", "run", *overrides)["mean_return"] < -200
    assert {line.get("episode_length", 7) for line in metrics_of(Path("run"))} == {7}


def test_initial_weights_of_another_shape_are_refused(tmp_path):
    def with_outcomes(count):
        class Labelled(Guess):
            chance_outcomes = count

            def step(self, action):
                return *super().step(action)[:4], {"chance": self.number}

        return Labelled

    settings = {**SHORT_RUN, "train.env_steps": 1, "network.chance": "labels"}
    muzero.train(env=with_outcomes(50), settings=settings, out="first", verbose=0)
    with pytest.raises(
        muzero.InputError, match=r"tensor dynamics\S* is \[128,.*117\] in first.*,70\]"
    ):
        muzero.train(env=with_outcomes(3), settings=settings, init_from="first", out="next")
    assert not (tmp_path / "next").exists()


def test_released_weights_keep_their_value_scale_in_a_new_run():
    stored = ROOT / "tests/data/formats/1/efficientzero"
    lines = (stored / "config.toml").read_text().splitlines()
    Path("own.toml").write_text("\n".join(line for line in lines if not line.startswith("version")))
    run("train", "own.toml", "--init-from", stored, "--out", "run", "--env-steps", 1)
    observation = np.zeros(4, np.float32)
    before, after = (muzero.load(path).plan(observation).q for path in (stored, "run"))
    assert after.tolist() == before.tolist()
