"""Tests of how train.precision is chosen, stored and checked."""

import re
from pathlib import Path

import pytest
from conftest import report, run, sets, settings_of

SHORT = ("--threads", 2, *sets("eval.episodes=0"))


def train(out, steps, *options):
    return report("train", "cartpole", "--out", out, "--env-steps", steps, *SHORT, *options)


def stored_precision(run_folder):
    return settings_of(run_folder)["train"]["precision"]


@pytest.mark.skipif(not Path("/proc/cpuinfo").exists(), reason="it reads the processor's flags")
def test_the_precision_follows_the_processors_features_and_is_stored():
    flags = set(re.findall(r"\w+", Path("/proc/cpuinfo").read_text()))
    wanted = {"avx512_vnni"} if "avx512bw" in flags else {"avx_vnni", "vaes"}
    train("run", 1)
    assert stored_precision("run") == ("int16" if wanted & flags else "float32")
    train("torch", 1, *sets("train.backend=torch"))
    assert stored_precision("torch") == "float32"


@pytest.mark.parametrize(("precision", "other"), [("int16", "float32"), ("float32", "int16")])
def test_a_resume_keeps_the_precision_unless_it_is_given_another(precision, other):
    whole = train("whole", 3000, *sets(f"train.precision={precision}"))
    for folder in ("split", "changed"):
        train(folder, 2000, *sets(f"train.precision={precision}"))
    assert train("split", 3000, "--resume")["weights_sha256"] == whole["weights_sha256"]
    assert stored_precision("split") == precision
    changed = train("changed", 3000, "--resume", *sets(f"train.precision={other}"))
    assert changed["weights_sha256"] != whole["weights_sha256"]
    assert stored_precision("changed") == other


def test_cartpole_is_solved_in_int16():
    result = report("train", "cartpole", "--until", 475, *sets("train.precision=int16"))
    assert result["stopped_by"] == "until"
    assert report("eval", result["run"])["mean_return"] > 400


def test_check_states_each_precisions_error():
    checked = report("check", "tictactoe", *sets("train.precision=bfloat16"))
    float32, int16, bfloat16 = checked["precisions"]
    assert [entry["precision"] for entry in checked["precisions"]] == [
        "float32",
        "int16",
        "bfloat16",
    ]
    assert [entry["is_used"] for entry in checked["precisions"]] == [False, False, True]
    for error in ("output_error", "gradient_error"):
        assert float32[error] < 1e-4
        assert float32[error] < int16[error] < bfloat16[error] < 1
    assert "In int16, an output is off by" in run("check", "tictactoe").stdout
