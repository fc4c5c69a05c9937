import ctypes
import json
import random
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import contents_of, metrics_of, report, run, sets
from test_runs import SHORT, metrics_without_timings, start

EVERY_ROUND = sets("checkpoint.seconds=0")


def latest_checkpoint_number():
    manifest = Path("run/checkpoints/manifest.json")
    return json.loads(manifest.read_text())["generations"][0]["state"] if manifest.exists() else 0


def test_a_hundred_kills_at_random_moments_change_nothing():
    words = ["cartpole", "--threads", 2, "--resume", "--init-from", "start"]
    words += sets("replay.capacity=2000", "replay.priority_exponent=0.5", "reanalyse.share=0.2")
    words += sets("eval.every_steps=1500", "eval.episodes=2", "metrics.every_steps=500")
    run("train", "cartpole", "--out", "start", "--env-steps", 3000)
    rng = random.Random(9)
    partial_writes = 0
    for _ in range(100):
        before = latest_checkpoint_number()
        process = start(*words, "--out", "run", "--env-steps", "1e9", *EVERY_ROUND)
        # Some are killed as they start up, and the rest after two more checkpoints.
        wait = rng.random() < 0.7
        while wait and latest_checkpoint_number() < before + 2 and process.poll() is None:
            time.sleep(0.001)
        time.sleep(rng.uniform(0, 0.02))
        process.kill()
        stderr = process.communicate()[1]
        assert process.returncode == -signal.SIGKILL, stderr
        assert "checksum" not in stderr
        partial_writes += any(Path("run").rglob("*.partial"))
    goal = metrics_of(Path("run"))[-1]["env_steps"] + 3000
    killed, whole = (
        report("train", *words, "--out", out, "--env-steps", goal) for out in ("run", "whole")
    )
    assert partial_writes > 0, "no kill fell within a checkpoint"
    assert killed["weights_sha256"] == whole["weights_sha256"]
    assert metrics_without_timings(Path("run")) == metrics_without_timings(Path("whole"))
    assert report("eval", "run", "--weights", "best") == report(
        "eval", "whole", "--weights", "best"
    )


@pytest.fixture
def halfway():
    """Stops a run halfway, and returns a check that it can still end as if it had never stopped."""
    whole = report("train", *SHORT, "--out", "whole")
    run("train", *SHORT, "--out", "run", "--env-steps", 4000, *EVERY_ROUND)

    def resume_and_compare():
        done = run("train", "--resume", "run", "--json")
        assert json.loads(done.stdout)["weights_sha256"] == whole["weights_sha256"]
        return done.stderr

    return resume_and_compare


def flip_a_bit(path, at):
    content = bytearray(path.read_bytes())
    content[at] ^= 1
    path.write_bytes(content)


def latest_state():
    return Path(f"run/checkpoints/state-{latest_checkpoint_number()}.bin")


@pytest.mark.parametrize(
    ("damage", "warning"),
    [
        (
            lambda: flip_a_bit(latest_state(), -1),
            "fails its checksum; resuming from the checkpoint before",
        ),
        (lambda: latest_state().write_bytes(b""), "fails its checksum"),
        (lambda: flip_a_bit(Path("run/metrics.jsonl"), 0), "metrics.jsonl, line 1"),
        (lambda: latest_state().unlink(), "is missing; resuming from the checkpoint before"),
        (lambda: flip_a_bit(Path("run/checkpoints/manifest.json"), 0), "using its copy"),
        (lambda: Path("run/checkpoints/manifest.json").unlink(), "using its copy"),
    ],
)
def test_a_resume_warns_of_a_damaged_file_and_recovers(halfway, damage, warning):
    damage()
    assert warning in halfway()


def test_damaged_weights_are_refused_until_a_resume_writes_them_again(halfway):
    flip_a_bit(Path("run/latest.safetensors"), -3)
    assert "fails its checksum" in run("eval", "run", status=2).stderr
    halfway()
    assert report("eval", "run") == report("eval", "whole")


@pytest.mark.usefixtures("halfway")
def test_with_no_intact_checkpoint_nothing_is_overwritten():
    for state in Path("run/checkpoints").glob("state-*"):
        flip_a_bit(state, 100)
    before = contents_of(Path("run"))
    assert "--init-from" in run("train", "--resume", "run", status=1).stderr
    assert contents_of(Path("run")) == before


@pytest.mark.parametrize("name", ["checkpoints/manifest.json", "latest.safetensors", "config.toml"])
def test_a_full_disk_keeps_the_last_checkpoint(halfway, name):
    Path(f"run/{name}.partial").symlink_to("/dev/full")
    error = run("train", "--resume", "run", status=1).stderr
    assert "No space left on device. The last checkpoint is kept" in error
    halfway()


def test_a_write_that_stops_partway_keeps_the_last_checkpoint(halfway):
    size = latest_state().stat().st_size // 2

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    assert "File too large" in run("train", "--resume", "run", status=1, preexec_fn=limit).stderr
    halfway()


def obey_permissions():
    """Makes the programs that this process starts obey file permissions, even as root."""
    drop_from_bounding_set, override_permissions = 24, 1
    ctypes.CDLL(None).prctl(drop_from_bounding_set, override_permissions, 0, 0, 0)


@pytest.mark.parametrize("locked", ["run", "run/checkpoints", "run/metrics.jsonl"])
def test_a_read_only_folder_keeps_the_last_checkpoint(halfway, locked):
    Path(locked).chmod(0o555)
    if (
        subprocess.run(["test", "-w", locked], preexec_fn=obey_permissions, check=False).returncode
        == 0
    ):
        pytest.skip("this user may write anywhere")
    error = run("train", "--resume", "run", status=1, preexec_fn=obey_permissions).stderr
    assert "Permission denied. The last checkpoint is kept" in error
    run("eval", "run", preexec_fn=obey_permissions)
    Path(locked).chmod(0o755)
    halfway()


def test_a_checkpoint_writes_only_the_new_replay():
    def files():
        return {
            (path.name, path.stat().st_mtime_ns): path.stat().st_size
            for path in Path("run/checkpoints").glob("*.bin")
        }

    words = [
        "tictactoe",
        "--out",
        "run",
        "--resume",
        *sets("train.updates_per_step=1e-4", "eval.episodes=0"),
    ]
    written = []
    for steps in range(5000, 50_001, 5000):
        before = files()
        run("train", *words, "--env-steps", steps)
        written.append(
            sum(size for key, size in files().items() if key not in before and "replay" in key[0])
        )
    held = sum(size for key, size in files().items() if "replay" in key[0])
    assert held == sum(written)
    assert max(written[1:]) < 0.15 * held
