"""Tests of `muzero play`, and of recording an episode with `muzero eval --record`."""

import os
import pty
import re
import subprocess
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from conftest import ROOT, report, run, sets
from PIL import Image, ImageSequence

UNTRAINED = ["--env-steps", 1, "--out", "run", *sets("eval.episodes=0", "actor.games=2")]


def frames_of(path):
    with Image.open(path) as gif:
        return [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)]


def test_a_person_loses_a_game_of_tictactoe(tictactoe):
    typed = "\r\n".join(map(str, range(1, 10)))
    output = run("play", tictactoe[0], input=typed).stdout
    assert " X 2 3\n 4 O 6\n 7 8 9\n" in output
    assert re.search(
        r"The agent plays 5\. .*\n +visits +value +policy +move\n +\d+ +[-+]\d\.\d\d +\d+% +5\n",
        output,
    )
    assert "'3' is not a legal move" in output
    assert "The agent wins." in output
    assert report("play", tictactoe[0], input=typed) == {
        "moves": list("152347"),
        "finished": True,
        "return": 1,
    }


def test_a_hint_changes_nothing_and_an_undo_takes_both_moves_back(tictactoe):
    assert "The agent would play 7" in run("play", tictactoe[0], input="1\n2\nhint\n").stdout
    assert report("play", tictactoe[0], input="1\n2\n h \nundo\n")["moves"] == ["1", "5"]
    assert report("play", tictactoe[0], input="1\n2\n4\nu\n7\nquit\n9")["moves"] == list("152374")
    second = run("play", tictactoe[0], "--seat", "second", input="undo\n").stdout
    assert second.index("The agent plays") < second.index("You have no move to undo")


def test_a_person_plays_a_custom_python_game():
    env = ["--env", f"py:{ROOT}/examples/dots_and_boxes.py:DotsAndBoxes"]
    run("train", *env, *UNTRAINED)
    assert "--env" in run("play", "run", status=2).stderr
    assert " +----+" in run("play", "run", *env, input="0\n").stdout
    result = report("play", "run", *env, input="5\nundo\n" + "\n".join(map(str, range(12))))
    assert result["finished"]
    assert result["moves"][0] == "0"
    assert sorted(map(int, result["moves"])) == list(range(12))


def test_watching_shows_the_first_episode_of_an_evaluation(cartpole):
    limit = sets("env.max_steps=30")
    output = run("play", cartpole[0], *limit).stdout
    assert output.count("observation:") == 31
    assert re.search(r"Move 30: (left|right); value \+\d+", output)
    run("train", "2048", *UNTRAINED)
    watched = report("play", "run", "--seed", 3)
    evaluated = report("eval", "run", "--seed", 3, "--episodes", 1)
    assert [watched["return"], len(watched["moves"])] == evaluated["returns"] + evaluated["lengths"]


def test_a_terminal_gets_the_picture(cartpole):
    leader, follower = pty.openpty()
    command = ["muzero", "play", cartpole[0], "--speed", "1000", *sets("env.max_steps=1")]
    with subprocess.Popen(command, stdout=follower):
        output = b""
        while b"The episode ends" not in output:
            output += os.read(leader, 65536)
    assert "\033[38;2;255;255;255;48;2;255;255;255m▀" in output.decode(errors="ignore")


@pytest.mark.parametrize("preset", ["cartpole", "pendulum", "connect4", "2048", "maze", "breakout"])
def test_every_native_game_is_recorded(preset):
    run("train", preset, *UNTRAINED, *sets("env.max_steps=12"))
    result = report("eval", "run", "--episodes", 3, "--record", "my game é.gif")
    frames = frames_of("my game é.gif")
    assert len(frames) == result["lengths"][0] + 1
    assert any((frame != frames[0]).any() for frame in frames)
    assert preset != "breakout" or frames[0].shape == (210, 160, 3)


PAINTER_SOURCE = """
import gymnasium, numpy as np
class Painter(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"]}
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    def reset(self, *, seed=None, options=None):
        self.time = 0
        return 0, {}
    def step(self, action):
        self.time += 1
        return 0, 0, self.time == 4, False, {}
    def render(self):
        assert self.render_mode == "rgb_array"
        return np.load("frames.npy")[self.time]
class CannotRender(Painter):
    metadata = {}
def vectorized():
    def make_painter():
        env = Painter()
        env.render_mode = "rgb_array"
        return env
    return gymnasium.vector.SyncVectorEnv([make_painter, make_painter])
"""


@pytest.mark.parametrize(
    ("factory", "workers"), [("Painter", 0), ("Painter", 1), ("vectorized", 0)]
)
def test_a_recording_has_the_pixels_that_were_rendered(factory, workers):
    Path("painter.py").write_text(PAINTER_SOURCE)
    random = np.random.default_rng(0)
    frames = np.zeros((5, 30, 40, 3), np.uint8)
    frames[1:, 5:20, 9:26] = random.integers(256, size=(15, 17, 3))  # 255 colours at most
    frames[3, 0, 39] = 7
    frames[4] = np.linspace(0, 255, 3600).reshape(30, 40, 3)
    frames[4, ..., 1] = np.arange(40) * 6
    np.save("frames.npy", frames)
    env = ["--env", f"py:painter.py:{factory}"]
    run("train", *env, *UNTRAINED)
    run(
        "eval",
        "run",
        *env,
        "--episodes",
        1,
        "--record",
        "game.gif",
        "--speed",
        4,
        *sets(f"env.workers={workers}"),
    )
    recorded = np.array(frames_of("game.gif"), int)
    assert (recorded[:4] == frames[:4]).all()
    assert 0 < abs(recorded[4] - frames[4]).max() < 32
    with Image.open("game.gif") as gif:
        assert (gif.info["duration"], gif.info["loop"]) == (250, 0)


def test_gymnasium_and_pettingzoo_render_without_a_render_mode_being_set():
    run("train", "gym:FrozenLake-v1", *UNTRAINED)
    assert "FHFH" in run("play", "run").stdout
    run("eval", "run", "--episodes", 1, "--record", "lake.gif")
    with gymnasium.make("FrozenLake-v1", render_mode="rgb_array") as env:
        env.reset()
        assert (frames_of("lake.gif")[0] == env.render()).all()
    Path("game.py").write_text("from pettingzoo.classic.tictactoe_v3 import env")
    run("train", "--env", "py:game.py:env", *UNTRAINED[:2], "--out", "zoo", *UNTRAINED[4:])
    result = report(
        "eval", "zoo", "--env", "py:game.py:env", "--episodes", 1, "--record", "zoo.gif"
    )
    assert len(frames_of("zoo.gif")) == result["lengths"][0] + 1


def test_what_cannot_be_recorded_is_refused():
    Path("painter.py").write_text(PAINTER_SOURCE)
    env = ["--env", "py:painter.py:CannotRender"]
    run("train", *env, *UNTRAINED)
    assert "rgb_array" in run("eval", "run", *env, "--record", "game.gif", status=2).stderr
    assert ".gif" in run("eval", "run", *env, "--record", "run/config.toml", status=2).stderr
    assert not Path("game.gif").exists()
