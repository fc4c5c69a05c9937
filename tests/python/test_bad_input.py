import os
import shlex

import pytest
from conftest import report, run

REFUSALS = {
    "trian cartpole": "did you mean 'train'?",
    "train cartpol": "did you mean 'cartpole'?",
    "train nowhere.toml": "cannot read nowhere.toml",
    "train cartpole --set search.simulatons=3": "did you mean 'search.simulations'?",
    "train cartpole --set train.learning_rate=3": "did you mean 'optimizer.learning_rate'?",
    "train cartpole --set optimizer.lr=0.1": "did you mean 'optimizer.learning_rate'?",
    "train cartpole --set search.simulations": "takes key=value",
    "train cartpole --set search.simulations=many": "must be a whole number, and is 'many'",
    "train cartpole --set search.simulations=2.5": "must be a whole number",
    "train cartpole --set search.simulations=0": "at least 1 to train",
    "train cartpole --set train.discount=1.5": "train.discount must be from 0 to 1",
    "train cartpole --set train.discount=nan": "train.discount must be from 0 to 1",
    "train cartpole --set optimizer.name=adma": "did you mean 'adam'?",
    "train cartpole --set actor.temperatures=[1,0.5]": "one more entry",
    "train cartpole --set network.dynamics=[]": "must end on the shape",
    """train cartpole --set 'network.value=[{type="dense",unit=3}]'""": "did you mean 'units'?",
    "train cartpole --set env.name=conect4": "did you mean 'connect4'?",
    "train cartpole --device cuda": "no CUDA device",
    "train cartpole --device gpu": "cpu, cuda or cuda:N",
    "train cartpole --time soon": "such as 100ms, 90s",
    "train cartpole --env-steps 0.5": "whole number",
    "train cartpole --seeds 5-1": "as in 1-5",
    "train cartpole --init-from nowhere": "no run or weights file",
    "train breakout --set env.game=pongg": "did you mean 'pong'?",
    "train breakout --set env.rom_dir=.": "no ROM for 'breakout'",
    "train breakout --set env.screen_bottom=290": "screen's 210 rows",
    "train atari-paper --set train.batch_size=1e6": "lower train.batch_size",
    "train cartpole --set replay.capacity=1e12": "of memory",
    "train connect4 --set eval.opponent=perfect": "use mcts:N",
    "train --resume .": "is not a run",
    "train": "name a preset",
    "train --env nowhere.so": "cannot load the environment",
    "train --env py:nowhere.py:make": "there is no file",
    "eval .": "has no latest.safetensors",
    "bench search --net yolov2": "only bench network",
}


@pytest.mark.parametrize("command", REFUSALS)
def test_bad_input_gets_one_message_and_writes_nothing(command, tmp_path):
    done = run(*shlex.split(command), status=2, env={**os.environ, "CUDA_VISIBLE_DEVICES": ""})
    assert REFUSALS[command] in done.stderr
    assert done.stderr.count("\n") == 1
    assert not done.stdout
    assert not list(tmp_path.iterdir())


def test_a_file_that_is_no_rom_is_named(tmp_path):
    (tmp_path / "breakout.bin").write_bytes(bytes(2048))
    done = run("train", "breakout", "--set", "env.rom_dir=.", status=2)
    assert "breakout.bin is not a ROM" in done.stderr


def test_a_users_own_file_in_the_folder_is_kept(tmp_path):
    (tmp_path / "config.toml").write_text("mine")
    assert "would overwrite" in run("train", "cartpole", "--out", ".", "--resume", status=2).stderr
    assert (tmp_path / "config.toml").read_text() == "mine"


def test_evaluation_refuses_settings_and_opponents_that_do_not_fit_the_weights(cartpole, tictactoe):
    folder = cartpole[0]
    assert "has one" in run("eval", folder, "--opponent", "random", status=2).stderr
    assert "trained on" in run("eval", folder, "--set", "env.name=connect4", status=2).stderr
    assert "network.history" in run("eval", folder, "--set", "network.history=2", status=2).stderr
    assert "trained on" in run("eval", tictactoe[0], "--opponent", folder, status=2).stderr


TEXT = """extends = "cartpole"  # café
[network]
value_bins = 1e2
value_limit = 1_000
[[network.value]]
type = "dense"
units = 5
"""
FORMS = {
    "plain": TEXT.encode(),
    "byte-order mark and CRLF": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": TEXT.replace("\n", "\r").encode(),
    "UTF-16": TEXT.encode("utf-16"),
    "no-break spaces": TEXT.replace(" ", "\xa0").encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_extends_a_preset_however_it_was_saved(form, tmp_path):
    (tmp_path / "my settings").mkdir()
    (tmp_path / "my settings/base é.toml").write_bytes(FORMS[form])
    (tmp_path / "my settings/top.toml").write_text('extends = "base é.toml"')
    layers = report("describe", "my settings/top.toml")["layers"]["prediction"]
    assert [layer["shape"][2] for layer in layers[-2:]] == [5, 100]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('extends = "cartpole"\n[search]\nsimulation = 3', "a.toml, line 3: there is no setting"),
        ('extends = "cartpole"\n\n[search', "a.toml, line 3: this is not TOML"),
        ('extends = "a.toml"', "in a circle"),
        ('extends = ""', "a.toml, line 1: extends is empty"),
        ('\nextends = " "', "a.toml, line 2: extends is empty"),
        ('\nextends = ".."', "a.toml, line 2: extends: .. is a folder"),
        ('\nextends = "b.toml"', "a.toml, line 2: extends: cannot read b.toml"),
        ('\nextends = "cartpol"', "a.toml, line 2: extends: there is no preset or file"),
        ("\nextends = 3", "a.toml, line 2: extends must be text"),
        ("format = 2", "a later muzero"),
        ("", "names no environment"),
        ("#" * 1_000_001, "larger than the limit"),
        ("a." * 100_000 + "a = 1", "dots"),
    ],
    ids=range(13),
)
def test_a_bad_file_is_named_with_its_line(text, message, tmp_path):
    (tmp_path / "a.toml").write_text(text)
    assert message in run("train", "a.toml", status=2).stderr
