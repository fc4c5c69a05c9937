"""What released versions stored, and the games that were compiled against them, still work."""

import json
import shutil
from pathlib import Path

import pytest
from conftest import ROOT, metrics_of, report, run

FORMATS = sorted((ROOT / "tests/data/formats").glob("*/*"))


def copy_run(folder):
    """Returns what the release made of the run, and the flags that name its environment."""
    shutil.copytree(folder, "run")
    shutil.copytree(ROOT / "tests/data/games" / folder.parent.name, "games")
    expected = json.loads((folder / "expected.json").read_text())
    return expected, ["--env", expected["env"]] if "env" in expected else []


def test_every_format_has_its_fixtures():
    assert {folder.parent.name for folder in FORMATS} == {"1"}


@pytest.mark.parametrize(
    "folder", FORMATS, ids=lambda folder: f"{folder.parent.name}-{folder.name}"
)
def test_a_stored_run_plays_reports_and_resumes(folder):
    expected, env = copy_run(folder)
    score = report("eval", "run", *env, *expected["eval"])["mean_return"]
    if "least_return" in expected:
        assert score >= expected["least_return"]
    else:
        # Another kind of processor rounds differently, which can change a move.
        assert score == pytest.approx(expected["mean_return"], rel=0.1, abs=0.11)
    assert report("report", "run", *env, "--moves", 5, "-o", "report.html")["runs"] == ["run"]

    last = metrics_of(folder)[-1]
    resume = ["train", "--resume", "run", *env, "--env-steps"]
    assert report(*resume, 1)["weights_sha256"] == expected["weights_sha256"]
    assert metrics_of(Path("run"))[-1]["replay_steps"] == last["replay_steps"]

    resumed = expected.get("resumed", {})
    done = run(*resume, resumed.get("env_steps", last["env_steps"] + 100), "--json")
    assert "cut short" not in done.stderr
    assert json.loads(done.stdout)["updates"] > last["updates"]
    line = metrics_of(Path("run"))[-1]
    assert {key: line[key] for key in resumed} == pytest.approx(resumed, rel=0.02)
    if "least_return" in expected:
        assert report("eval", "run", *expected["eval"])["mean_return"] >= expected["least_return"]
