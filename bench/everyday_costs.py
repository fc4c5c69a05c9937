#!/usr/bin/env python3
"""Measures the time that commands take to start, and the memory and checkpoints of long runs.

./run exec python bench/everyday_costs.py
"""

import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SMALL_PROFILE = ROOT / "tests" / "data" / "profiles" / "train_before.prof"
TURNS = 21


def train(folder: Path, arguments: str) -> list[dict[str, float]]:
    """Trains in the folder, and returns the run's metrics."""
    command = ["muzero", "train", *arguments.split(), f"--out={folder}"]
    subprocess.run(command, capture_output=True, check=True)
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


def time_command(label: str, *command: str | Path) -> None:
    times = []
    for _ in range(TURNS):
        start = time.perf_counter()
        subprocess.run(command, capture_output=True, check=True)
        times.append(time.perf_counter() - start)
    print(f"{label}: {statistics.median(times) * 1000:.0f} ms", flush=True)


def time_short_commands(run: Path) -> None:
    train(run, "cartpole --until 475")
    time_command("eval", "muzero", "eval", run, "--episodes=1", "--set=env.max_steps=1")
    time_command("profile top", "muzero", "profile", "top", SMALL_PROFILE)
    time_command("./run", ROOT / "run", "--version")


def measure_atari_replay(run: Path) -> None:
    last = train(run, "breakout --env-steps 100000 --set eval.episodes=0")[-1]
    print(f"breakout: {last['replay_steps']:,} steps take {last['replay_bytes'] / 1e6:.1f} MB")


def measure_long_run(run: Path) -> None:
    metrics = train(run, "connect4")
    capacity = max(row["replay_steps"] for row in metrics)
    once_full = [row["resident_bytes"] / 1e6 for row in metrics if row["env_steps"] > capacity]
    halves = once_full[: len(once_full) // 2], once_full[len(once_full) // 2 :]
    last = metrics[-1]
    print(f"connect4: {last['seconds']:.0f} s, {last['env_steps'] / capacity:.0f} full buffers")
    for name, half in zip(("first", "second"), halves, strict=True):
        print(f"  memory once full, in the {name} half: {min(half):.0f} to {max(half):.0f} MB")
    print(f"  checkpoints: {sum(row['checkpoint_seconds'] for row in metrics):.2f} s in all")


def main() -> None:
    for measure in (time_short_commands, measure_atari_replay, measure_long_run):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder) / "run")


if __name__ == "__main__":
    main()
