"""What released versions stored, and the games that were compiled against them, still work."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest
from conftest import ROOT, metrics_of, report, run
from safetensors.numpy import load_file

FORMATS = sorted((ROOT / "tests/data/formats").glob("*/*"))


def copy_run(folder):
    """Returns what the release made of the run, and the flags that name its environment."""
    shutil.copytree(folder, "run")
    shutil.copytree(ROOT / "tests/data/games" / folder.parent.name, "games")
    expected = json.loads((folder / "expected.json").read_text())
    return expected, ["--env", expected["env"]] if "env" in expected else []


def test_every_released_format_has_its_fixtures():
    assert {folder.parent.name for folder in FORMATS} == {"1", "2"}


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


def test_a_run_of_format_1_goes_on_alike_however_often_it_is_resumed():
    folder = ROOT / "tests/data/formats/1/reanalyse"
    steps = metrics_of(folder)[-1]["env_steps"]

    def resume(name, more_steps):
        return report("train", "--resume", name, "--env-steps", steps + more_steps)

    for name in ("once", "twice", "damaged"):
        shutil.copytree(folder, name)
    expected = resume("once", 64)["weights_sha256"]
    resume("twice", 32)
    manifest = json.loads(Path("twice/checkpoints/manifest.json").read_text())
    assert manifest["format"] == 2
    assert [1] in [chunk[:1] for chunk in manifest["generations"][0]["replay_sha256"]]
    assert resume("twice", 64)["weights_sha256"] == expected

    # With the first new checkpoint lost, it falls back to the one of format 1.
    report("train", "--resume", "damaged", "--env-steps", steps + 32, "--set", "eval.episodes=0")
    latest, older = json.loads(Path("damaged/checkpoints/manifest.json").read_text())["generations"]
    assert older["state"] == 2
    Path(f"damaged/checkpoints/state-{latest['state']}.bin").unlink()
    assert resume("damaged", 64)["weights_sha256"] == expected


def test_a_released_run_of_inferred_settings_resumes_as_one_of_several_seeds():
    folder = ROOT / "tests/data/formats/1/gymnasium"
    expected, env = copy_run(folder)
    seed = tomllib.loads((folder / "config.toml").read_text())["train"]["seed"]
    shutil.copytree("run", f"seeds/seed-{seed}")
    result = report("train", *env, "--seeds", seed, "--out", "seeds", "--resume", "--env-steps", 1)
    assert result["runs"][0]["weights_sha256"] == expected["weights_sha256"]


def test_a_changed_preset_starts_from_its_released_network():
    released = ROOT / "tests/data/presets/1/pendulum/config.toml"
    report("train", released, "--out", "old", "--env-steps", 1, "--set", "eval.episodes=0")
    command = ["train", "pendulum", "--init-from", "old", "--out", "new", "--resume"]
    for steps in (1, 1000):
        assert report(*command, "--env-steps", steps)["env_steps"] >= steps
    assert tomllib.loads(Path("new/config.toml").read_text())["network"]["least_scale"] == 0.05


def test_a_released_episode_file_trains_to_the_run_that_it_gave():
    folder = ROOT / "tests/data/formats/2/offline"
    shutil.copytree(ROOT / "tests/data/games/2", "games")
    expected = metrics_of(folder)[-1]
    data = ROOT / "tests/data/episodes/1/slide.npz"
    steps = expected["env_steps"]
    report("train", folder / "config.toml", "--data", data, "--out", "run", "--env-steps", steps)
    line = metrics_of(Path("run"))[-1]
    assert line["replay_steps"] == 12 * 5
    assert line["loss"] == pytest.approx(expected["loss"], rel=0.05)


def test_a_released_sweep_is_reported_and_extended():
    shutil.copytree(ROOT / "tests/data/sweeps/1", ".", dirs_exist_ok=True)
    shutil.copytree(ROOT / "tests/data/games/2", "games")
    [stored] = json.loads(Path("sweep/sweep.json").read_text())["trials"]
    env = ["--env", "py:games/games.py:Slide"]
    run("report", "sweep", *env, "--moves", 5, "-o", "report.html")
    words = ["--over", "optimizer.learning_rate=1e-3..1e-2", "--env-steps", 128, "--episodes", 5]
    first, second = report("sweep", "small.toml", *env, *words, "--trials", 2, "--out", "sweep")[
        "trials"
    ]
    assert first["settings"] == stored["settings"] != second["settings"]
    assert first["seed_scores"] == stored["stage_scores"][-1]
    assert second["state"] == "complete"


@pytest.mark.parametrize("state", ["running", "COMPLETE", None])
def test_a_sweep_whose_trial_has_a_wrong_state_is_refused(state):
    shutil.copytree(ROOT / "tests/data/sweeps/1/sweep", "sweep")
    stored = json.loads(Path("sweep/sweep.json").read_text())
    stored["trials"][0]["state"] = state
    Path("sweep/sweep.json").write_text(json.dumps(stored))
    error = run("sweep", "cartpole", "--out", "sweep", status=2).stderr
    assert "sweep.json is damaged" in error
    assert "trial 0" in error


def test_a_damaged_record_of_changes_is_named_and_a_resume_restores_it():
    _, env = copy_run(ROOT / "tests/data/formats/2/inferred")
    changes = Path("run/changes.jsonl")
    stored = changes.read_text()
    changes.write_text(f"\n{stored},")
    assert "changes.jsonl, line 3" in run("report", "run", "-o", "report.html", status=2).stderr
    run("train", "--resume", "run", *env, "--env-steps", 1)
    assert changes.read_text() == stored


def test_a_checkpoint_is_named_columns_that_any_safetensors_reader_opens():
    result = report("train", "tictactoe", "--out", "run", "--env-steps", 500)
    latest = json.loads(Path("run/checkpoints/manifest.json").read_text())["generations"][0]
    state = load_file(f"run/checkpoints/state-{latest['state']}.bin")
    assert state["training.counts.env_steps"] == [result["env_steps"]]
    episodes = load_file(min(Path("run/checkpoints").glob("replay-*")))
    assert episodes["episodes.moves.lengths"].sum() == len(episodes["episodes.moves.action"])
    rewards = episodes["episodes.rewards"].reshape(-1, 2)
    assert {tuple(row) for row in rewards} == {(0, 0), (1, -1), (-1, 1)}
