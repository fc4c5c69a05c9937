#!/usr/bin/env python3
"""Compares self-play on an MPI actor rank with one process, and measures the size of messages.

./run exec python bench/cluster.py
"""

import json
import subprocess
import tempfile
from pathlib import Path

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "2"]
# Arguments for one thread of self-play, with no learning or evaluation.
SELF_PLAY_ONLY = [
    "connect4",
    "--threads=1",
    "--env-steps=2e4",
    "--set=train.warmup_steps=1e9",
    "--set=eval.episodes=0",
]
# Arguments for the runs that measure message sizes, which do not depend on the simulations.
MESSAGE_SIZE_RUNS = {
    "connect4": ["--env-steps=1e4"],
    "breakout": ["--env-steps=1e4"],
    "atari-paper": [
        "--env-steps=300",
        "--set=actor.games=1",
        "--set=train.batch_size=2",
        "--set=replay.capacity=1000",
        "--set=search.simulations=1",
    ],
}


def train(launcher: list[str], arguments: list[str]) -> tuple[dict[str, float], int]:
    """Returns the run's last line of metrics, and the size of its weights file in bytes."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [*launcher, "muzero", "train", *arguments, "--out", folder],
            check=True,
            capture_output=True,
        )
        last = Path(folder, "metrics.jsonl").read_text().splitlines()[-1]
        return json.loads(last), Path(folder, "latest.safetensors").stat().st_size


def steps_per_second(launcher: list[str]) -> float:
    metrics, _ = train(launcher, SELF_PLAY_ONLY)
    return metrics["env_steps"] / metrics["seconds"]


def main() -> None:
    for _ in range(3):
        one_process = steps_per_second([])
        on_rank = steps_per_second(MPIRUN)
        print(
            f"{one_process:,.0f} steps/s in one process, {on_rank:,.0f} on an actor rank: {on_rank / one_process:.0%}"
        )
    for preset, arguments in MESSAGE_SIZE_RUNS.items():
        metrics, weight_bytes = train(
            [], [preset, *arguments, "--set=eval.episodes=0", "--set=metrics.every_steps=1e9"]
        )
        bytes_per_step = metrics["harvest_bytes"] / metrics["env_steps"]
        print(
            f"{preset}: {bytes_per_step:.0f} bytes a step, {bytes_per_step * metrics.get('episode_length', 0):,.0f} an episode, {weight_bytes:,} a weight update"
        )


if __name__ == "__main__":
    main()
