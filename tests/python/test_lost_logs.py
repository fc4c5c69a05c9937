"""A run must continue even if its log files have been deleted or truncated."""

import shutil
from pathlib import Path

import pytest
from conftest import contents_of, metrics_of, report, run, sets
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from test_runs import start, wait_for_metrics

TINY = ["cartpole", "--threads", 1]
TINY += sets("train.env_steps=3000", "search.simulations=2", "eval.episodes=1")
METRICS = Path("run/metrics.jsonl")
EVENTS = Path("run/events.out.tfevents.muzero")
LOCK = Path("run/checkpoints/muzero.lock")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    run("train", *TINY, "--out", folder / "half", "--env-steps", 1500)
    return folder, report("train", *TINY, "--out", folder / "whole")


@pytest.fixture
def full_result(trained):
    """Copies a half-finished run to `run`, and returns the result of an uninterrupted run."""
    folder, result = trained
    shutil.copytree(folder / "half", "run")
    return result


def truncate(path, kept_fraction):
    content = path.read_bytes()
    path.write_bytes(content[: int(kept_fraction * len(content))])


def assert_logs_are_ordered_and_end_at(last_step):
    events = EventAccumulator("run", purge_orphaned_data=False).Reload().Scalars("updates")
    for steps in (
        [line["env_steps"] for line in metrics_of(Path("run"))],
        [event.step for event in events],
    ):
        assert steps == sorted(set(steps))
        assert steps[-1] == last_step


@pytest.mark.parametrize("kept_fraction", [None, 0, 0.002, 0.55])
@pytest.mark.parametrize("logs", [[EVENTS], [METRICS], [EVENTS, METRICS]], ids=range(3))
def test_a_run_resumes_without_its_logs(full_result, logs, kept_fraction):
    LOCK.unlink()  # Runs of earlier versions have no lock file.
    for path in logs:
        if kept_fraction is None:
            path.unlink()
        else:
            truncate(path, kept_fraction)
    assert report("report", "run", "--moves", 0, "-o", "page.html")["runs"] == ["run"]
    assert "already holds a run" in run("train", *TINY, "--out", "run", status=2).stderr
    done = run("train", "--resume", "run", "--json")
    assert full_result["weights_sha256"] in done.stdout
    assert done.stderr.count("was deleted or shortened") == len(logs)
    assert_logs_are_ordered_and_end_at(full_result["env_steps"])


def test_a_crash_after_resuming_without_logs_repeats_no_line(full_result):
    shutil.copytree("run/checkpoints", "earlier")
    METRICS.unlink()
    EVENTS.unlink()
    run("train", "--resume", "run", "--env-steps", 2200)
    shutil.rmtree("run/checkpoints")
    Path("earlier").rename("run/checkpoints")
    run("train", "--resume", "run")
    assert_logs_are_ordered_and_end_at(full_result["env_steps"])


def test_deleted_weights_are_written_again(full_result):
    for name in ("best.safetensors", "latest.safetensors", "checkpoints/manifest.json"):
        Path("run", name).unlink()
    assert report("train", "--resume", "run", "--env-steps", 1)["env_steps"] >= 1500
    for weights in ("best", "latest"):
        run("eval", "run", "--weights", weights, "--episodes", 1)


def test_deleting_logs_during_training_does_not_admit_a_second_trainer():
    arguments = [*TINY, "--out", "run", "--resume", *sets("checkpoint.seconds=1000")]
    process = start(*arguments, "--env-steps", "1e9")
    try:
        wait_for_metrics(Path("run"), 1)
        METRICS.unlink()
        EVENTS.unlink()
        assert "another muzero is training" in run("train", *arguments, status=2).stderr
    finally:
        process.kill()
        process.communicate()
    assert not Path("run/checkpoints/manifest.json").exists()
    assert report("train", *arguments, "--env-steps", 1)["env_steps"] > 0


@pytest.mark.parametrize(
    "others", [[], ["metrics.jsonl"], ["best.safetensors"], ["checkpoints/manifest.json"]], ids=str
)
def test_a_copy_of_the_settings_does_not_make_a_folder_a_run(trained, others):
    Path("mine/checkpoints").mkdir(parents=True)
    shutil.copy(trained[0] / "half/config.toml", "mine")
    for name in others:
        Path("mine", name).write_text("{}")
    before = contents_of(Path("mine"))
    for arguments in (["mine"], [*TINY, "--out", "mine"]):
        assert "would overwrite" in run("train", *arguments, "--resume", status=2).stderr
    assert contents_of(Path("mine")) == before
