"""Tests of the progress line, on a terminal, in a notebook and in a log file."""

import os
import pty
import re
import subprocess
import sys
import termios

import pytest
from conftest import sets_from
from jupyter_client.manager import run_kernel

ENDLESS = {"train.env_steps": 1e9, "eval.every_steps": 2000, "eval.episodes": 2}


def training(seconds):
    return f"import muzero; muzero.train('cartpole', time={seconds}, settings={ENDLESS})"


def command(caller, seconds):
    if caller == "python":
        return [sys.executable, "-c", training(seconds)]
    return ["muzero", "train", "cartpole", "--time", str(seconds), *sets_from(ENDLESS)]


def progress_lines(text):
    return re.findall(r"\r(\d+%  [^\r\n\x1b]*)", text)


@pytest.mark.parametrize("caller", ["command", "python"])
def test_a_narrow_terminal_still_gets_the_time_left_and_the_best_evaluation(caller):
    leader, follower = pty.openpty()
    termios.tcsetwinsize(follower, (24, 34))
    subprocess.run(command(caller, 3), stderr=follower, check=True)
    lines = progress_lines(os.read(leader, 65536).decode())
    assert max(map(len, lines)) < 34
    shown = [re.fullmatch(r"(\d+)%  0:0(\d) left  best ([\d.]+) *", line) for line in lines[-3:]]
    done, left, best = ([float(match[group]) for match in shown] for group in (1, 2, 3))
    assert done == sorted(done)
    assert left == sorted(left, reverse=True)
    assert best == sorted(best)


@pytest.mark.parametrize("caller", ["command", "python"])
def test_a_log_gets_whole_lines(caller):
    logged = subprocess.run(command(caller, 6), capture_output=True, check=True).stderr.decode()
    assert not re.search("[\r\x1b]", logged)
    assert re.search(r"^\d+%  0:0\d left  best .* updates  .*replay \S+ \S+$", logged, re.M)


def test_a_notebook_gets_one_line_that_is_drawn_again(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    messages = []
    with run_kernel() as kernel:
        reply = kernel.execute_interactive(training(2), output_hook=messages.append, timeout=120)
    assert reply["content"]["status"] == "ok"
    shown = "".join(message["content"].get("text", "") for message in messages)
    assert len(progress_lines(shown)) > 1
    assert "\x1b" not in shown
    assert "\nThe run is in" in shown
