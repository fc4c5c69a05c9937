import subprocess
import sys

import pytest
from conftest import ROOT, report, sets


def estimate(*words):
    return report("describe", *words, "--threads", 2)["memory_bytes"]


def test_the_estimate_is_within_twice_a_runs_peak():
    # The script runs in its own process, since a child's peak starts at its parent's size.
    command = [sys.executable, ROOT / "bench/memory.py", "tictactoe", "--threads", "1"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


# These peaks come from bench/memory.py, whose runs are too long to repeat here.
@pytest.mark.parametrize(
    ("preset", "peak"), [("maze", 211e6), ("connect4", 396e6), ("pendulum", 34e6)]
)
def test_the_estimate_is_within_twice_a_measured_peak(preset, peak):
    assert peak / 2 < estimate(preset) < peak * 2


def test_frames_count_at_their_compressed_size():
    positions, raw_frame = 5_000_000, 256
    large = sets(f"replay.capacity={positions}", "replay.memory_mb=1e6")
    assert estimate("2048", *large) - estimate("2048") < 0.8 * positions * raw_frame


def test_the_estimate_includes_the_pytorch_library():
    assert estimate("cartpole", *sets("train.backend=torch")) - estimate("cartpole") > 100e6
