"""An error names flags to a user of the command, and arguments to a Python caller."""

import re
import shutil
from pathlib import Path

import muzero
import pytest
from conftest import run
from toys import SHORT_RUN, Guess


def error_of(call):
    with pytest.raises(muzero.Error) as raised:
        call()
    assert not re.search(r"(^|\s)--[a-z]", str(raised.value))
    return str(raised.value)


@pytest.mark.parametrize(
    ("words", "flag", "arguments", "argument"),
    [
        (["--out", "run"], "add --resume", {"out": "run"}, "add resume=True"),
        (["--out", "mine"], "another --out", {"out": "mine"}, "another out="),
        (
            ["--out", "run", "--resume", "--seed", 9],
            "with --init-from",
            {"out": "run", "resume": True, "seed": 9},
            "with init_from=",
        ),
        (["--set", "nothing=1"], "--set: there", {"settings": {"nothing": 1}}, "settings: there"),
        (["--device", "cuda:99"], "CUDA device", {"device": "cuda:99"}, "CUDA device"),
    ],
)
def test_one_mistake_is_explained_in_each_callers_terms(words, flag, arguments, argument, cartpole):
    shutil.copytree(cartpole[0], "run")
    Path("mine").mkdir()
    Path("mine/config.toml").write_text("mine")
    assert flag in run("train", "cartpole", *words, status=2).stderr
    assert argument in error_of(lambda: muzero.train("cartpole", **arguments))


def test_a_run_whose_environment_is_code_asks_for_it_in_each_callers_terms():
    agent = muzero.train(env=Guess, settings=SHORT_RUN, out="run", verbose=0)
    assert run("train", "--resume", "run", status=2).stderr.endswith("give it with --env\n")
    assert error_of(lambda: muzero.train(out="run", resume=True)).endswith("give it with env=")
    assert error_of(lambda: muzero.evaluate(agent)).endswith("give it with env=")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("seed", -1),
        ("threads", 1.5),
        ("device", "gpu"),
        ("time", "10m"),
        ("until", "best"),
        ("env_steps", "1000"),
        ("callback", []),
        ("settings", ["search.simulations=3"]),
    ],
)
def test_a_bad_argument_of_train_is_named(name, value):
    assert error_of(lambda: muzero.train("cartpole", **{name: value})).startswith(f"{name} must be")
    assert not Path("runs").exists()


def test_bad_arguments_of_load_and_evaluate_are_named(cartpole):
    assert error_of(lambda: muzero.load(cartpole[0], threads=-1)).startswith("threads must be")
    assert error_of(lambda: muzero.evaluate(cartpole[0])).startswith("agent must be")
    agent = muzero.load(cartpole[0])
    assert error_of(lambda: muzero.evaluate(agent, episodes=0.5)).startswith("episodes must be")
    assert muzero.evaluate(agent, episodes=2.0).episodes == 2
