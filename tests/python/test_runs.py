import hashlib
import os
import pty
import signal
import struct
import subprocess
import tomllib

import pytest
from conftest import contents_of, metrics_of, report, run, sets, settings_of, wait_for
from safetensors import safe_open
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

SHORT = ["cartpole", "--threads", 2, *sets("train.env_steps=8000")]
VARIANTS = {
    "simd": SHORT,
    "prioritised and lagging": [
        *SHORT,
        *sets("replay.priority_exponent=0.6", "replay.capacity=1500", "actor.publish_updates=37"),
        *sets("search.algorithm=puct", "network.history=2", "optimizer.name=sgd"),
    ],
    "pytorch": [
        *SHORT,
        *sets("actor.backend=torch", "eval.episodes=0", "train.updates_per_step=0.005"),
        *sets('network.value=[{type="dense",units=8,norm="batch"}]', "actor.cuda_graph=true"),
    ],
    "atari": [
        "breakout",
        *sets("train.env_steps=2400", "train.warmup_steps=400", "actor.games=6"),
        *sets("env.sticky_actions=0.25", "eval.episodes=0", "train.batch_size=16"),
    ],
    "atari objects": [
        "atari",
        *sets("train.env_steps=2400", "train.warmup_steps=400", "env.game=ms_pacman"),
        *sets("train.updates_per_step=0.05", "eval.episodes=0", "train.batch_size=16"),
    ],
}


def metrics_without_timings(folder):
    return [
        {
            key: value
            for key, value in line.items()
            if "second" not in key and key != "resident_bytes"
        }
        for line in metrics_of(folder)
    ]


def start(*words):
    command = ["muzero", "train", *map(str, words)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def wait_for_metrics(folder, lines):
    path = folder / "metrics.jsonl"
    wait_for(lambda: path.exists() and path.read_text().count("\n") >= lines)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_run_resumed_halfway_equals_one_never_stopped(variant, tmp_path):
    whole = report("train", *VARIANTS[variant], "--out", "whole")
    half = report(
        "train", *VARIANTS[variant], "--out", "split", "--env-steps", whole["env_steps"] // 2
    )
    resumed = report("train", "--resume", "split")
    assert 0 < half["updates"] < whole["updates"]
    assert resumed["weights_sha256"] == whole["weights_sha256"] != half["weights_sha256"]
    assert metrics_without_timings(tmp_path / "split") == metrics_without_timings(
        tmp_path / "whole"
    )


def test_the_seed_decides_the_weights():
    runs = report("train", *SHORT, "--seeds", "1-2", "--out", "both")["runs"]
    again = report("train", *SHORT, "--seed", 2)
    assert [each["run"] for each in runs] == ["both/seed-1", "both/seed-2"]
    assert runs[0]["weights_sha256"] != runs[1]["weights_sha256"] == again["weights_sha256"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_run_stopped_by_a_signal_resumes_exactly(number, cartpole, tmp_path):
    interval = 0.2 if number == signal.SIGKILL else 1000
    command = ["cartpole", "--threads", 2, "--out", "run", "--resume"]
    command += sets(f"checkpoint.seconds={interval}")
    process = start(*command)
    wait_for_metrics(tmp_path / "run", 60)
    assert "another muzero is training" in run("train", *command, status=2).stderr
    process.send_signal(number)
    process.send_signal(number)
    summary = process.communicate()[0]
    if number != signal.SIGKILL:
        assert process.returncode == 0
        assert "Interrupted" in summary
        assert (tmp_path / "run/latest.safetensors").exists()
    assert report("train", *command)["weights_sha256"] == cartpole[1]["weights_sha256"]
    assert metrics_without_timings(tmp_path / "run") == metrics_without_timings(cartpole[0])


def test_a_nan_loss_is_named_and_the_last_checkpoint_stays():
    diverging = sets("optimizer.name=sgd", "optimizer.learning_rate=1e6", "optimizer.clip_norm=0")
    done = run("train", *SHORT, "--out", "run", *diverging, *sets("checkpoint.seconds=0"), status=1)
    assert "training diverged" in done.stderr
    assert report("eval", "run", "--episodes", 2)["mean_return"] > 0


def test_weights_open_with_the_safetensors_package(cartpole):
    folder, result = cartpole
    with safe_open(folder / "latest.safetensors", "numpy") as stored:
        assert stored.get_tensor("representation.1.weight").shape == (64, 4)
        assert int(stored.metadata()["updates"]) == result["updates"]
        settings = tomllib.loads(stored.metadata()["settings"])
    assert settings == settings_of(folder)
    assert settings["version"] == run("--version").stdout.strip()
    raw = (folder / "latest.safetensors").read_bytes()
    tensor_bytes = raw[8 + struct.unpack_from("<Q", raw)[0] :]
    assert hashlib.sha256(tensor_bytes).hexdigest() == result["weights_sha256"]


def test_tensorboard_reads_the_same_metrics(cartpole):
    events = EventAccumulator(str(cartpole[0])).Reload().Scalars("loss")
    lines = [line for line in metrics_of(cartpole[0]) if "loss" in line]
    assert len(lines) > 100
    assert [event.step for event in events] == [line["env_steps"] for line in lines]
    assert [event.value for event in events] == pytest.approx([x["loss"] for x in lines], 1e-5)


def test_until_and_time_only_say_when_to_stop():
    until = report("train", "cartpole", "--until", 100)
    assert until["stopped_by"] == "until"
    assert until["mean_return"] >= 100
    timed = report("train", "connect4", "--time", "0.5s", *sets("eval.episodes=0"))
    assert timed["stopped_by"] == "time"
    same = report("train", "cartpole", "--env-steps", until["env_steps"])
    assert same["weights_sha256"] == until["weights_sha256"]
    assert (until["run"], same["run"]) == ("runs/cartpole", "runs/cartpole-2")


def test_until_is_tried_before_the_first_scheduled_evaluation_unless_a_schedule_is_set():
    command = ("train", "cartpole", "--until", 5, *sets("train.env_steps=1000000"))
    assert report(*command)["env_steps"] < 5000
    assert report(*command, *sets("eval.every_steps=7000"))["env_steps"] >= 7000


def test_init_from_starts_with_a_runs_weights(cartpole):
    result = report("train", "cartpole", "--init-from", cartpole[0], "--env-steps", 1)
    assert result["weights_sha256"] == cartpole[1]["weights_sha256"]


def test_even_the_shortest_run_ends_with_a_line_of_metrics(tmp_path):
    result = report("train", "cartpole", "--env-steps", 1, "--out", "run")
    [line] = metrics_of(tmp_path / "run")
    assert line["env_steps"] == result["env_steps"]
    assert line["eval_return"] == pytest.approx(result["mean_return"])


def test_a_used_folder_is_never_touched(cartpole):
    folder = cartpole[0]
    before = contents_of(folder)
    assert "already holds a run" in run("train", "cartpole", "--out", folder, status=2).stderr
    changed = run("train", "cartpole", "--out", folder, "--resume", "--seed", 9, status=2)
    assert "another train.seed" in changed.stderr
    assert contents_of(folder) == before


def test_evaluation_repeats_for_a_seed_at_any_thread_count(tictactoe):
    words = ["eval", tictactoe[0], "--opponent", "random", "--simulations", 0]
    first = report(*words, "--threads", 1)
    assert report(*words, "--threads", 3) == first
    assert report(*words, "--seed", 1)["lengths"] != first["lengths"]
    # A won game ends on the agent's move, so its length shows the agent's seat.
    assert all(first["lengths"][i] % 2 != i % 2 for i in range(100) if first["returns"][i] > 0)


def test_two_runs_play_each_other(tictactoe):
    run("train", "tictactoe", "--out", "weak", "--env-steps", 1)
    result = report("eval", tictactoe[0] / "best.safetensors", "--opponent", "weak")
    assert result["wins"] > 50 > result["losses"]
    mirror = report("eval", tictactoe[0], "--opponent", tictactoe[0], "--weights", "latest")
    assert mirror["wins"] == mirror["losses"] > 0


def test_a_terminal_gets_a_live_line_and_a_summary():
    leader, follower = pty.openpty()
    command = ["muzero", "train", "connect4", "--time", "1s", *sets("eval.episodes=2")]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=follower, text=True, check=True)
    assert os.read(leader, 65536).count(b" steps  ") > 1
    assert "Against mcts:100 it wins" in done.stdout
    assert "The run is in runs/connect4" in done.stdout


def test_bfloat16_trains():
    words = [*SHORT, *sets("eval.episodes=0", "train.updates_per_step=0.002")]
    exact = report("train", *words, *sets("train.backend=torch", "actor.backend=torch"))
    rounded = report("train", *words, *sets("train.precision=bfloat16"))
    assert rounded["updates"] == exact["updates"] > 0
    assert rounded["weights_sha256"] != exact["weights_sha256"]
