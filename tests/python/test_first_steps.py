"""What a new user types first works, and each run ends by saying how it went and what to do next."""

import shlex
import shutil

import muzero
import pytest
from conftest import ROOT, run, sets, settings_of

BRIEF = ["--out", "run", "--env-steps", 1, *sets("eval.episodes=2")]


@pytest.fixture(autouse=True)
def own_environment():
    shutil.copy(ROOT / "tests/data/games/2/games.py", ".")


@pytest.mark.parametrize("flag", [[], ["--env"]])
@pytest.mark.parametrize(
    ("typed", "name"), [("CartPole-v1", "gym:CartPole-v1"), ("games.py:Slide", "py:games.py:Slide")]
)
def test_an_environment_needs_no_prefix_and_the_next_command_can_be_pasted(flag, typed, name):
    summary = run("train", *flag, typed, *BRIEF).stdout
    assert settings_of("run")["env"]["name"] == name
    next_command = shlex.split(summary.split("Next: muzero ")[1])
    assert "over 100 episodes," in run(*next_command).stdout
    assert "over 1 episode," in run(*next_command, "--episodes", 1).stdout


def test_a_python_file_needs_its_factory_named():
    assert "py:FILE.py:FACTORY" in run("train", "games.py", status=2).stderr


def test_a_run_says_when_it_has_learned_nothing_or_had_nothing_to_do():
    first = run("train", "cartpole", *BRIEF)
    assert "learned nothing yet" in first.stdout
    assert "PyTorch" not in first.stdout
    assert "already has" not in first.stderr
    assert "already has" in run("train", "--resume", "run", "--env-steps", 1).stderr
    assert "learned nothing" not in run("train", "--resume", "run", "--env-steps", 5000).stdout


def test_python_prints_the_closing_score(capsys):
    muzero.train(env="CartPole-v1", env_steps=1, settings={"eval.episodes": 2})
    printed = capsys.readouterr()
    assert "over 2 episodes" in printed.out + printed.err
