"""A resume may change whatever leaves the run's stored data valid, and records the change."""

import json
import shutil
from pathlib import Path

import muzero
import pytest
from conftest import contents_of, made_once, metrics_of, report, run, sets, settings_of

BEGIN = ["cartpole", "--threads", 2, *sets("train.env_steps=6000", "eval.episodes=2")]


@pytest.fixture
def begun(tmp_path_factory):
    """Copies a half-finished run to `run`, and returns the number of steps that it has taken."""
    folder = made_once(
        tmp_path_factory,
        "begun",
        lambda folder: run("train", *BEGIN, "--env-steps", 3000, "--out", folder / "run"),
    )
    shutil.copytree(folder / "run", "run")
    return metrics_of(Path("run"))[-1]["env_steps"]


def resume(*assignments, to=6000):
    return report("train", "--resume", "run", "--env-steps", to, *sets(*assignments))


def changes():
    return [json.loads(line) for line in Path("run/changes.jsonl").read_text().splitlines()]


def stored_setting(key):
    section, name = key.split(".")
    return settings_of("run")[section][name]


def test_a_new_learning_rate_is_used_recorded_and_kept(begun):
    before = stored_setting("optimizer.learning_rate")
    done = run(
        "train",
        *("--resume", "run", "--env-steps", 4500),
        *sets("optimizer.learning_rate=1e-5", "optimizer.final_factor=1"),
    )
    assert f"optimizer.learning_rate changes from {before} to 1e-05" in done.stderr
    # The command that began the run does not undo the change.
    run("train", *BEGIN, "--resume", "--out", "run")
    assert metrics_of(Path("run"))[-1]["env_steps"] >= 6000
    assert metrics_of(Path("run"))[-1]["learning_rate"] == pytest.approx(1e-5)
    recorded = {"env_steps": begun, "setting": "optimizer.learning_rate"}
    assert changes()[0] == {**recorded, "from": before, "to": 1e-5}
    assert len(changes()) == 2


def test_a_finished_run_can_be_lengthened_and_is_still_evaluated(begun):
    resume()
    result = report("train", "--resume", "run", *sets("train.env_steps=20000"))
    assert result["env_steps"] >= 20000
    evaluated = [line["env_steps"] for line in metrics_of(Path("run")) if "eval_return" in line]
    assert sum(steps > 7000 for steps in evaluated) == 7


def test_a_smaller_replay_keeps_the_newest_positions_and_a_larger_one_grows(begun):
    resume("replay.capacity=500", to=4000)
    assert metrics_of(Path("run"))[-1]["replay_steps"] == 500
    resume("replay.capacity=10000")
    assert 2000 < metrics_of(Path("run"))[-1]["replay_steps"] < 3000
    assert [(change["from"], change["to"]) for change in changes()][1] == (500, 10000)


@pytest.mark.parametrize(
    "assignment",
    [
        "search.simulations=3",
        "search.algorithm=puct",
        "actor.games=3",
        "actor.games=100",
        "env.max_steps=5",
        "train.batch_size=16",
        "train.updates_per_step=0.01",
        "train.td_steps=200",
        "train.td_steps=1",
        "train.unroll_steps=7",
        "replay.priority_exponent=0.7",
        "replay.window=300",
        "reanalyse.share=0.5",
        "optimizer.average_share=0.1",
    ],
)
def test_each_change_takes_effect_and_can_be_undone(assignment, begun):
    key = assignment.partition("=")[0]
    before = stored_setting(key)
    shutil.copytree("run", "unchanged")
    unchanged = report("train", "--resume", "unchanged", "--env-steps", 4500)
    assert resume(assignment, to=4500)["weights_sha256"] != unchanged["weights_sha256"]
    assert resume(f"{key}={before}")["env_steps"] >= 6000
    assert [change["setting"] for change in changes()] == [key, key]
    assert changes()[1]["to"] == before


def test_a_changed_run_resumes_exactly(begun):
    changed = ["replay.capacity=700", "replay.priority_exponent=0.5", "reanalyse.share=0.3"]
    shutil.copytree("run", "whole")
    whole = report("train", "--resume", "whole", *sets(*changed))
    resume(*changed, to=4500)
    assert resume()["weights_sha256"] == whole["weights_sha256"]


def test_python_and_an_edited_config_change_settings_too(begun):
    muzero.train(out="run", resume=True, settings={"search.simulations": 3}, env_steps=4000)
    config = Path("run/config.toml")
    config.write_text(config.read_text().replace("\nsimulations = 3\n", "\nsimulations = 2\n"))
    resume()
    assert [change["to"] for change in changes()] == [3, 2]


@pytest.mark.parametrize(
    "assignment",
    ["train.discount=0.5", "optimizer.name=sgd", "search.samples=2", "network.value_bins=7"],
)
def test_a_change_that_would_invalidate_the_stored_data_is_refused(assignment, begun):
    before = contents_of(Path("run"))
    refused = run("train", "--resume", "run", *sets(assignment), status=2)
    assert f"another {assignment.partition('=')[0]}, which a resume cannot" in refused.stderr
    assert contents_of(Path("run")) == before
