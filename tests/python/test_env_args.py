"""Tests of env.args: keyword arguments for an environment, which are stored with the run."""

import json
from pathlib import Path

import muzero
import pytest
from conftest import report, run, sets, sets_from, settings_of
from toys import SHORT_RUN, Guess

BRIEF = sets_from(SHORT_RUN)
RECORDER = """
import json, gymnasium
def make(**arguments):
    with open("given.json", "w") as file:
        json.dump(arguments, file)
    return gymnasium.make("CartPole-v1")
"""


def stored_arguments(folder):
    return settings_of(folder)["env"]["args"]


def test_gymnasium_gets_the_arguments_in_training_on_a_resume_and_in_evaluation():
    arguments = sets("env.args.map_name=8x8", "env.args.max_episode_steps=1")
    run("train", "gym:FrozenLake-v1", *arguments, *BRIEF, "--env-steps", 600, "--out", "run")
    assert stored_arguments("run") == {"map_name": "8x8", "max_episode_steps": 1}
    assert "uint8[64]" in run("describe", "run").stdout
    assert report("train", "--resume", "run")["env_steps"] >= 1000
    assert report("eval", "run", "--episodes", 3)["lengths"] == [1, 1, 1]
    longer = report("eval", "run", "--episodes", 3, *sets("env.args.max_episode_steps=2"))
    assert longer["lengths"] == [2, 2, 2]
    refused = run("train", "--resume", "run", *sets("env.args.is_slippery=false"), status=2)
    assert "another env.args" in refused.stderr


def test_each_value_arrives_with_the_type_that_it_was_written_with():
    given = {
        "a=3": 3,
        "b=3.0": 3.0,
        "c=.5": 0.5,
        "d=False": False,
        "e=true": True,
        "f=4x4": "4x4",
        'g="3"': "3",
        "h=2020-01-01": "2020-01-01",
        "i=[1, [2.5, 'x']]": [1, [2.5, "x"]],
        'j=é, "quoted" # text': 'é, "quoted" # text',
        "k={ size = 1 }": {"size": 1, "inner": {"deep": 0.1}},
    }
    Path("mine.py").write_text(RECORDER)
    Path("mine.toml").write_text("[env.args]\na = 1\nfrom_file = 7\n")
    words = sets(*(f"env.args.{text}" for text in [*given, "k.inner.deep=0.1"]))
    run("train", "mine.toml", "--env", "py:mine.py:make", *words, *BRIEF, "--out", "run")
    expected = {text[0]: value for text, value in given.items()} | {"from_file": 7}
    assert Path("given.json").read_text() == json.dumps(expected, sort_keys=True)
    assert stored_arguments("run") == expected


@pytest.mark.parametrize("workers", [0, 2])
def test_a_factory_gets_the_arguments_from_python(workers):
    def make(prize, notes):
        assert notes == {"seen": []}, "another game's change shows"
        notes["seen"].append(1)
        return Guess(prize=prize)

    arguments = {"prize": 100, "notes": {"seen": []}}
    settings = {**SHORT_RUN, "env": {"args": arguments, "workers": workers}}
    agent = muzero.train(env=make, settings=settings, out="run", verbose=0)
    assert stored_arguments("run") == arguments
    assert max(muzero.evaluate(agent, make, episodes=20).returns) >= 100
    assert 1 <= max(muzero.evaluate(agent, lambda: Guess(), episodes=20).returns) <= 3


def test_openspiel_gets_the_arguments_as_parameters():
    described = run("describe", "spiel:hex(swap=true)", *sets("env.args.board_size=3")).stdout
    assert "10 actions" in described


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("env.args.colour=red", "unexpected keyword argument 'colour'"),
        ("env.args.map_name=5x5", "with these env.args"),
        ("env.args.desc=None", "cannot be None"),
        ("env.args.desc=(1, 2)", "a [list]"),
        ("env.args.=1", "does not name an argument"),
        ("env.args=3", "must be a table"),
    ],
)
def test_a_wrong_argument_is_refused(assignment, message):
    assert message in run("train", "gym:FrozenLake-v1", *sets(assignment), status=2).stderr
    assert not Path("runs").exists()


def test_a_factory_that_does_not_take_the_arguments_is_refused():
    with pytest.raises(muzero.InputError, match=r"takes \(\), and env.args has size"):
        muzero.train(env=lambda: Guess(), settings={"env.args.size": 3})
