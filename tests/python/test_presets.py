import json
import re

import pytest
from conftest import metrics_of, report, run, run_after_python, sets

PRESETS = [preset["name"] for preset in report("list")["presets"]]
SHORT_RUN = sets(
    "actor.games=2",
    "actor.moves_per_round=1",
    "env.max_steps=2",
    "search.simulations=2",
    "train.env_steps=8",
    "train.warmup_steps=2",
    "train.updates_per_step=0.5",
    "train.batch_size=2",
    "replay.capacity=100",
    "metrics.every_steps=1",
    "eval.episodes=0",
)


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_updates_and_its_evaluator_agrees_with_pytorch(preset, tmp_path):
    assert report("train", preset, "--out", "run", *SHORT_RUN)["updates"] == 2
    assert metrics_of(tmp_path / "run")[-1]["loss"] > 0
    checked = report("check", "run")
    tolerance = checked["gradient_tolerance"]
    assert all(0 < check["error"] <= tolerance <= 1e-2 for check in checked["gradient_checks"])
    assert checked["gradient_checks"]
    checks = checked["checks"]
    assert {check["weights"] for check in checks} == {"random", "trained"}
    assert all(check["error"] <= 1e-4 for check in checks)
    assert any(check["error"] > 0 for check in checks)


def test_cartpole_learns(cartpole):
    result = report("eval", cartpole[0])
    assert result["episodes"] == len(result["returns"]) == 100
    assert result["returns"] == result["lengths"]
    assert result["mean_return"] >= 475
    assert report("check", cartpole[0])["passed"]


@pytest.mark.parametrize(("opponent", "games"), [("perfect", 200), ("random", 1000)])
def test_tictactoe_never_loses(tictactoe, opponent, games):
    result = report("eval", tictactoe[0], "--opponent", opponent, "--episodes", games)
    assert result["losses"] == 0
    assert result["wins"] + result["draws"] == games


def test_the_notebook_network_has_its_published_size():
    assert report("describe", "breakout-notebook")["trainable_parameters"] == {
        "representation": 480_256,
        "dynamics": 595_201,
        "prediction": 96_357,
    }
    text = run("describe", "breakout-notebook").stdout
    assert "conv 3x3 /2" in text
    assert "Training needs about" in text


def test_any_atari_game_can_be_chosen_by_name():
    described = report("describe", "breakout", *sets("env.game=pong"))
    assert [1, 1, 6] in [layer["shape"] for layer in described["layers"]["prediction"]]


def test_check_fails_when_an_evaluator_disagrees_with_pytorch():
    # So deep a random stack is chaotic, and magnifies any difference in rounding.
    layers = '[{type="dense",units=32,norm="layer",activation="tanh",repeat=900,name="hidden"}]'
    done = run("check", "cartpole", *sets(f"network.dynamics={layers}"), status=1)
    assert re.search("weights: +DISAGREES", done.stdout)
    assert re.search("gradient: +DISAGREES", done.stdout)


def without_pytorch(*words):
    return run_after_python("sys.modules['torch'] = None", *words)


def test_checking_a_gpu_without_pytorch_says_what_to_install():
    done = without_pytorch("check", "cartpole", "--device", "cuda")
    assert done.returncode == 2
    assert 'pip install "muzero[torch]"' in done.stderr


def test_efficientzero_trains_without_pytorch():
    done = without_pytorch("train", "atari-100k", "--out", "run", "--json", *SHORT_RUN)
    assert json.loads(done.stdout)["updates"] == 2, done.stderr
