"""Atari runs on ALE's C++ library, or on ALE's Python package in its place."""

import os
import shutil

import pytest
from conftest import ROOT, metrics_of, report, run, run_after_python, sets

THROUGH_PYTHON = {**os.environ, "MUZERO_ATARI": "python"}
BRIEF = [
    "--threads=2",
    *sets(
        "actor.games=4",
        "search.simulations=2",
        "train.warmup_steps=100",
        "train.batch_size=8",
        "eval.episodes=0",
    ),
]


@pytest.mark.parametrize("changes", [[], ["env.game=ms_pacman", "env.color=rgb"]])
def test_both_emulators_give_the_same_frames_and_resume_each_others_runs(changes):
    """The weights depend on every frame and reward."""
    train = ["train", "breakout", *BRIEF, *sets(*changes), "--env-steps"]
    native = report(*train, 800, "--out", "native")
    assert native["updates"] > 0
    run(*train, 400, "--out", "mixed", env=THROUGH_PYTHON)
    run(*train, 600, "--out", "mixed", "--resume")
    mixed = report(*train, 800, "--out", "mixed", "--resume", env=THROUGH_PYTHON)
    assert mixed["weights_sha256"] == native["weights_sha256"]


def test_a_run_from_another_version_of_ale_resumes_with_its_episodes_cut(tmp_path):
    stored = ROOT / "tests/data/formats/1/atari"
    shutil.copytree(stored, "run")
    before = metrics_of(stored)[-1]
    resume = ["train", "--resume", "run", "--env-steps", before["env_steps"] + 100]
    done = run_after_python("import ale_py; ale_py.__version__ = '99'", *resume, env=THROUGH_PYTHON)
    assert done.returncode == 0, done.stderr
    assert "cut short" in done.stderr
    assert metrics_of(tmp_path / "run")[-1]["updates"] > before["updates"]


def test_without_an_emulator_the_error_says_what_to_install():
    done = run_after_python("sys.modules['ale_py'] = None", "train", "breakout", env=THROUGH_PYTHON)
    assert done.returncode == 2
    assert 'pip install "muzero[atari]"' in done.stderr


def test_an_unknown_rom_is_refused(tmp_path):
    (tmp_path / "breakout.bin").write_bytes(bytes(2048))
    done = run("train", "breakout", *sets("env.rom_dir=."), status=2, env=THROUGH_PYTHON)
    assert "not a ROM that ALE supports" in done.stderr
