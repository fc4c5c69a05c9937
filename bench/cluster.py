#!/usr/bin/env python3
"""Sets one actor rank's self-play against the same in one process, and sizes a preset's messages.

./run exec python bench/cluster.py
"""

import json
import subprocess
import tempfile
from pathlib import Path

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "2"]
# One thread that only plays.
PLAYING = [
    "connect4",
    "--threads=1",
    "--env-steps=2e4",
    "--set=train.warmup_steps=1e9",
    "--set=eval.episodes=0",
]
# Few simulations, since they change no size.
SIZED = {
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


def train(launcher: list[str], words: list[str]) -> tuple[dict[str, float], int]:
    """The last line of metrics, and the size of the weights."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [*launcher, "muzero", "train", *words, "--out", folder], check=True, capture_output=True
        )
        last = Path(folder, "metrics.jsonl").read_text().splitlines()[-1]
        return json.loads(last), Path(folder, "latest.safetensors").stat().st_size


def main() -> None:
    for _ in range(3):
        alone, ranked = (
            line["env_steps"] / line["seconds"]
            for line, _ in (train([], PLAYING), train(MPIRUN, PLAYING))
        )
        print(
            f"{alone:,.0f} steps/s in one process, {ranked:,.0f} on an actor rank: {ranked / alone:.0%}"
        )
    for preset, words in SIZED.items():
        line, weights = train(
            [], [preset, *words, "--set=eval.episodes=0", "--set=metrics.every_steps=1e9"]
        )
        each = line["harvest_bytes"] / line["env_steps"]
        print(
            f"{preset}: {each:.0f} bytes a step, {each * line.get('episode_length', 0):,.0f} an episode, {weights:,} a weight update"
        )


if __name__ == "__main__":
    main()
