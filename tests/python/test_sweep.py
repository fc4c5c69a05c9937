"""Tests of `muzero sweep`."""

import json
import signal
import subprocess
import tomllib
from pathlib import Path

import pytest
from conftest import contents_of, metrics_of, report, run, sets, wait_for

BRIEF = [*sets("train.env_steps=4000", "eval.episodes=0"), "--episodes", 10, "--out", "sweep"]
GRID = ["cartpole", *BRIEF, "--over", "search.simulations=2,4", "--over", "train.discount=.9,.99"]
# An episode's return is the prize, whatever the agent does, so each trial's score is known.
PRIZE = """
import gymnasium
class Prize(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    def __init__(self, prize, noise=0):
        assert prize != 13, "an unlucky prize"
        self.prize = prize
    def reset(self, *, seed=None, options=None):
        return 0, {}
    def step(self, action):
        return 0, self.prize, True, False, {}
"""
PRIZES = ["cartpole", "--env", "py:prize.py:Prize", *BRIEF]


def states(result):
    return [trial["state"] for trial in result["trials"]]


def test_a_grid_is_tried_with_each_seed_and_the_best_settings_train_the_same_agent():
    result = report("sweep", *GRID, "--seeds", "1-2", "--no-early-stopping", "--threads", 1)
    assert [tuple(trial["settings"].values()) for trial in result["trials"]] == [
        (2, 0.9),
        (2, 0.99),
        (4, 0.9),
        (4, 0.99),
    ]
    best = result["best"]
    assert best["score"] == max(sum(trial["seed_scores"]) / 2 for trial in result["trials"])
    played = report("eval", best["run"], "--episodes", 10, "--seed", 1_000_003)
    assert played["mean_return"] == max(best["seed_scores"])
    stored = tomllib.loads(Path(best["file"]).read_text())
    assert stored["search"]["simulations"] == best["settings"]["search.simulations"]
    again = report("train", best["file"], "--seed", best["run"][-1], "--threads", 1)
    assert again["weights_sha256"] == report("train", "--resume", best["run"])["weights_sha256"]


def test_poor_trials_stop_early_and_a_failure_ends_only_its_own_trial():
    Path("prize.py").write_text(PRIZE)
    words = ["--over", "env.args.prize=5,6,7,1,13,9", "--jobs", 1]
    result = report("sweep", *PRIZES, *words, "--env-steps", 1000)
    assert states(result) == [*["complete"] * 3, "stopped early", "failed", "complete"]
    assert (result["best"]["settings"], result["best"]["score"]) == ({"env.args.prize": 9}, 9)
    stopped, failed = result["trials"][3:5]
    assert metrics_of(Path(stopped["run"]))[-1]["env_steps"] < 500
    assert "an unlucky prize" in failed["error"]


def test_ranges_keep_their_types_and_the_setting_that_matters_is_found():
    Path("prize.py").write_text(PRIZE)
    over = ["env.args.prize=20..1000", "env.args.noise=0.0..1.0", "search.candidates=1..3"]
    words = [word for each in over for word in ("--over", each)]
    words += ["--env-steps", 100]
    result = report("sweep", *PRIZES, *words, "--trials", 12, "--no-early-stopping", "--jobs", 1)
    for trial in result["trials"]:
        assert [type(value) for value in trial["settings"].values()] == [int, float, int]
        assert trial["score"] == trial["settings"]["env.args.prize"]
    assert len(result["trials"]) == 12
    assert max(result["importances"], key=result["importances"].get) == "env.args.prize"


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_sweep_that_is_killed_goes_on_to_the_same_result(number):
    words = ["cartpole", *BRIEF[:-2], "--over", "search.simulations=2,3,4", "--jobs", 2]
    whole = report("sweep", *words, "--out", "whole")
    command = ["muzero", "sweep", *map(str, words), "--out", "sweep"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        wait_for(Path("sweep/trial-2/seed-0/config.toml").exists)
        process.send_signal(number)
        assert ("Interrupted" in process.communicate()[0]) == (number == signal.SIGINT)
    assert "running" in states(json.loads(Path("sweep/sweep.json").read_text()))
    resumed = report("sweep", *words, "--out", "sweep")
    assert json.dumps(resumed) == json.dumps(whole).replace('"whole', '"sweep')


def test_more_trials_extend_a_sweep_and_other_options_are_refused():
    words = ["sweep", "cartpole", *BRIEF, "--no-early-stopping"]
    [first] = report(*words, "--trials", 1)["trials"]
    assert "optimizer.learning_rate" in first["settings"]
    summary = run(*words, "--trials", 2).stdout
    assert "is the best of 2" in summary
    assert "muzero train sweep/best.toml" in summary
    before = contents_of(Path("sweep"))
    assert "another --seeds" in run(*words, "--seeds", "4", status=2).stderr
    assert contents_of(Path("sweep")) == before
    Path("sweep/sweep.json").write_text('{"format": 1')
    assert "sweep.json is damaged" in run(*words, status=2).stderr


def test_a_time_limit_is_shared_by_a_runs_stages():
    words = ["--over", "search.simulations=2", "--time", "2s", "--episodes", 1]
    result = report("sweep", "cartpole", *sets("train.env_steps=1e9", "eval.episodes=0"), *words)
    assert result["best"]["run"] == "runs/cartpole-sweep/trial-0/seed-0"
    # Three stages that each took their whole share would take 3.5 s.
    assert 1.9 < metrics_of(Path(result["best"]["run"]))[-1]["seconds"] < 3.4


@pytest.mark.parametrize(
    ("over", "message"),
    [
        ("search.simulatons=1,2", "--over: there is no setting 'search.simulatons'"),
        ("search.simulations=1,many", "must be a whole number"),
        ("search.simulations=1.5..4", "must be a whole number"),
        ("search.simulations=1,,2", "is empty"),
        ("train.discount=0.9..2", "from 0 to 1"),
        ("train.discount=0.9..0.5", "from a lower number"),
        ("train.discount", "KEY=A,B,C"),
        ("train.seed=1,2", "use --seeds"),
        ("eval.episodes=1,2", "given twice"),
    ],
)
def test_a_bad_space_is_refused_before_any_trial(over, message):
    assert message in run("sweep", "cartpole", *BRIEF, "--over", over, status=2).stderr
    assert not Path("sweep").exists()


def test_choices_may_be_lists_and_a_sweep_in_which_all_fail_says_why():
    over = ["--over", "search.value_bounds=[0, 1],[0, 2]"]
    refused = run("sweep", "gym:Nowhere-v0", *BRIEF, *over, status=2).stderr
    assert "every trial failed" in refused
    assert "cannot make gym:Nowhere-v0" in refused
    trials = json.loads(Path("sweep/sweep.json").read_text())["trials"]
    assert [trial["settings"]["search.value_bounds"] for trial in trials] == [[0, 1], [0, 2]]
    assert states(report("sweep", "cartpole", *BRIEF, *over)) == ["complete"] * 2


def test_a_users_own_folder_is_left_alone():
    Path("sweep").mkdir()
    Path("sweep/best.toml").write_text("mine")
    assert "holds no sweep" in run("sweep", *GRID, status=2).stderr
    assert contents_of(Path("sweep")) == {Path("sweep/best.toml"): b"mine"}
