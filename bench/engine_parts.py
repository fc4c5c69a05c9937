#!/usr/bin/env python3
"""Runs `muzero bench` with one thing varied at a time, such as the threads or the buffer's size.

./run exec python bench/engine_parts.py [--only WORD]
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Comparison:
    """A `muzero bench` command, and the variants of it that take turns."""

    command: str
    variants: Sequence[str]
    turns: int = 5
    seconds: float = 1
    # What `env` is given, as in NAME=VALUE.
    variables: str = ""


THREADS = ("--threads 1", "--threads 2")
COMPARISONS = (
    Comparison("selfplay --net connect4", THREADS),
    Comparison(
        "search --set train.precision=float32",
        [
            *(f"--set search.simulations={count}" for count in (50, 200, 800)),
            "--set search.simulations=800 --set search.max_depth=4",
        ],
    ),
    Comparison(
        "search --actions 4672", ["--set search.algorithm=puct", "--set search.algorithm=gumbel"]
    ),
    Comparison(
        "replay --net cartpole", [f"--set replay.capacity={size}" for size in (100_000, 1_000_000)]
    ),
    Comparison("learner --net notebook --batch 16", THREADS),
    Comparison("learner --net atari-100k --batch 256", THREADS, turns=3),
    Comparison("learner --net atari-paper --batch 4", THREADS, turns=3),
    Comparison("selfplay --net breakout", THREADS),
    Comparison("selfplay --net breakout", THREADS, variables="MUZERO_ATARI=python"),
    # The cost of tracing is small beside the machine's drift, so it needs many short turns.
    Comparison("selfplay --net connect4", ["", "--trace trace.json"], turns=41, seconds=0.5),
)


def measure(comparison: Comparison, variant: str) -> dict[str, Any]:
    command = (
        f"env {comparison.variables} muzero bench {comparison.command} {variant}"
        f" --seconds {comparison.seconds} --json"
    )
    with tempfile.TemporaryDirectory() as folder:
        return dict(json.loads(subprocess.check_output(command.split(), cwd=folder)))


def compare(comparison: Comparison) -> None:
    """Prints each variant's median rate, and its median ratio to the first variant's."""
    print(f"{comparison.variables} muzero bench {comparison.command}".strip())
    turns = [
        [measure(comparison, variant) for variant in comparison.variants]
        for _ in range(comparison.turns)
    ]
    for index, variant in enumerate(comparison.variants):
        results = [turn[index] for turn in turns]
        rate = statistics.median(result["rate"] for result in results)
        ratio = statistics.median(turn[index]["rate"] / turn[0]["rate"] for turn in turns)
        line = f"  {variant:56}{rate:14,.2f} {results[0]['unit']}, {ratio:.3f}×"
        if "tree_seconds_per_simulation" in results[0]:
            seconds = statistics.median(result["tree_seconds_per_simulation"] for result in results)
            line += f", {seconds * 1e6:.2f} µs a simulation on the tree"
        print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the commands that contain this")
    wanted = parser.parse_args().only
    for comparison in COMPARISONS:
        if wanted in comparison.command:
            compare(comparison)


if __name__ == "__main__":
    main()
