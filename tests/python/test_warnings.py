"""Tests of the warnings about unhealthy training, which a run and its report both give."""

from pathlib import Path

import pytest
from conftest import metrics_of, report, run, sets
from test_presets import PRESETS

SHORT = ["--out", "run", *sets("train.env_steps=6000", "eval.episodes=0")]


def report_warnings(folder="run"):
    """The warnings in the run's report, by name."""
    return {
        warning["name"]: warning
        for warning in report("report", folder, "-o", "page.html", "--moves", 0)["warnings"]
    }


DEAD_UNITS = (
    "network.representation=[{type='dense',units=1},{type='layer_norm'},{type='dense',units=32}]"
)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("value_support", ["network.value_limit=3"]),
        ("reward_support", ["network.reward_limit=0.5"]),
        ("collapsed_latent", [DEAD_UNITS]),
        ("too_many_updates", ["train.updates_per_step=2.4", "train.warmup_steps=5700"]),
        ("too_few_updates", ["train.updates_per_step=0.0005"]),
        ("starved_learner", ["train.warmup_steps=1e4"]),
        ("starved_learner", ["env.name=pendulum", "train.td_steps=150"]),
    ],
)
def test_the_run_and_its_report_give_the_same_warning(name, settings):
    stderr = run("train", "cartpole", *SHORT, *sets(*settings)).stderr
    warning = report_warnings()[name]
    assert f"warning: {warning['problem']} {warning['mend']}" in stderr


ONE_GOOD_ACTION_SOURCE = """
import gymnasium
class OneGoodAction(gymnasium.Env):
    observation_space = gymnasium.spaces.Discrete(5)
    action_space = gymnasium.spaces.Discrete(3)
    def reset(self, *, seed=None, options=None):
        return seed % 5, {}
    def step(self, action):
        return 0, float(action == 2), True, False, {}
"""


def test_a_policy_that_always_picks_one_action_gets_a_warning():
    Path("one_good_action.py").write_text(ONE_GOOD_ACTION_SOURCE)
    run(
        "train",
        "cartpole",
        "--env",
        "py:one_good_action.py:OneGoodAction",
        *SHORT,
        *sets("search.gumbel_scale=2", "replay.capacity=500", "train.updates_per_step=0.2"),
    )
    assert metrics_of(Path("run"))[-1]["top_action_share"] == 1
    assert "collapsed_policy" in report_warnings()


def test_a_learner_that_waits_for_a_slow_environment_gets_a_warning():
    run("train", "cartpole", *SHORT)
    lines = [
        f'{{"env_steps": {500 * i}, "updates": {20 * i}, "seconds": {10 * i}, "update_seconds": 0.05, "environment_seconds": 9}}\n'
        for i in range(12)
    ]
    Path("run/metrics.jsonl").write_text("".join(lines))
    assert "env.workers" in report_warnings()["starved_learner"]["mend"]
    Path("run/metrics.jsonl").write_text("".join(lines).replace("0.05", "1"))
    assert not report_warnings()


def test_healthy_runs_get_no_warning(cartpole, tictactoe):
    for folder, result in (cartpole, tictactoe):
        assert not report_warnings(folder)
        update_seconds_total = sum(line["update_seconds"] for line in metrics_of(folder))
        assert update_seconds_total == pytest.approx(result["phase_seconds"]["update"], rel=0.01)


@pytest.mark.parametrize("preset", PRESETS)
def test_no_preset_gets_a_warning_about_its_update_rate(preset):
    Path("config.toml").write_text(f'extends = "{preset}"')
    Path("metrics.jsonl").touch()
    assert not report_warnings(".")
